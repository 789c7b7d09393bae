# An app, the gateway, and a recorded upstream that needs no key:
#
#     docker compose up
#
# UPSTREAM puts a real provider in its place. The app sends the OPENAI_API_KEY of your shell.
#
#     UPSTREAM=https://api.openai.com/v1 docker compose up

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  app:
    <<: *confined
    image: python:3.11-slim
    user: "10001:10001"
    command: [python, /example/app.py]
    environment:
      OPENAI_BASE_URL: http://gateway:8642/v1
      OPENAI_API_KEY: ${OPENAI_API_KEY:-unused}
    volumes: ["./config/compose:/example:ro"]
    depends_on:
      gateway: { condition: service_healthy }

  gateway:
    <<: *confined
    build: .
    environment:
      CALLGATE_UPSTREAM: ${UPSTREAM:-http://recorded:8642/v1}
      CALLGATE_ALLOWED_HOSTS: gateway
    ports: ["127.0.0.1:8642:8642"]
    stop_grace_period: 30s  # longer than limits.shutdown_grace_seconds
    depends_on:
      recorded: { condition: service_healthy }

  recorded:
    <<: *confined
    build: .
    environment:
      CALLGATE_REPLAY__DIRECTORY: /example/recordings
      CALLGATE_ALLOWED_HOSTS: recorded
      CALLGATE_GUARD__MODE: observe  # a provider sends its faults as they are
    volumes: ["./config/compose:/example:ro"]
