"""An app that knows nothing of callgate: it asks for a tool call, and prints what it would run."""

import json
import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TOOL = {
    "name": "set_thermostat",
    "parameters": {
        "type": "object",
        "required": ["celsius"],
        "properties": {"celsius": {"type": "number", "maximum": 30}},
    },
}


def ask(prompt: str) -> str:
    body = {
        "model": "gpt-4.1-mini",
        "messages": [{"role": "user", "content": prompt}],
        "tools": [{"type": "function", "function": TOOL}],
    }
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json.dumps(body).encode(), headers)
    try:
        with urlopen(request) as response:
            message = json.load(response)["choices"][0]["message"]
    except HTTPError as error:
        return f"error {error.code}: {json.load(error)['error']['message']}"
    calls = [call["function"] for call in message.get("tool_calls") or []]
    return "; ".join(f"run {call['name']}({call['arguments']})" for call in calls) or message["content"]


for prompt in ("Set the thermostat to 21 degrees.", "Set the thermostat to 70 degrees."):
    print(f"{prompt}\n    {ask(prompt)}")
