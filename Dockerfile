FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY gateway gateway
RUN python -m venv --without-pip /opt/callgate \
 && python -m pip --python /opt/callgate/bin/python install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/callgate /opt/callgate
# A named volume takes its owner from this folder, so recordings can be written to one.
RUN install --directory --owner 10001 --group 10001 /var/lib/callgate
WORKDIR /var/lib/callgate
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
ENV PATH=/opt/callgate/bin:$PATH CALLGATE_HOST=0.0.0.0 CALLGATE_PORT=8642
EXPOSE 8642
# http.client, as urllib would send the probe to the proxy that HTTP_PROXY names.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["python", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['CALLGATE_PORT'])); \
c.request('GET', '/_callgate/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["callgate"]
CMD ["serve"]
