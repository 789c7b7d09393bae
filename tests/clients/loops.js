// Tool loops on the Node clients. Each line of input is a run, as in tests/sdk/driver.py,
// and is answered by a line with its outcome filled in.
import { createInterface } from "node:readline";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { ResponsesToolRunner, runnerFunction } from "openai/helpers/responses-tool-runner";
import { zodFunction, zodResponsesFunction } from "openai/helpers/zod";
import * as undici from "undici";
import { z } from "zod";

const model = "scripted-model";
const apiKey = "unused";
const prompt = "Take two notes.";
const messages = [{ role: "user", content: prompt }];
const description = "Save a note.";
const schema = z.object({ text: z.string() });

globalThis.AI_SDK_LOG_WARNINGS = false; // They would mix with the outcomes on stdout.

function note(run) {
  return ({ text }) => {
    run.ran.push(text);
    return `saved ${text}`;
  };
}

// For clients whose only idle timer is the one inside fetch.
function impatientFetch({ idle_seconds }) {
  if (!idle_seconds) return undefined;
  const limit = idle_seconds * 1000;
  const dispatcher = new undici.Agent({ headersTimeout: limit, bodyTimeout: limit });
  return (url, init) => undici.fetch(url, { ...init, dispatcher });
}

function openaiClient(run) {
  return new OpenAI({ baseURL: `${run.url}/v1`, apiKey, maxRetries: 0, fetch: impatientFetch(run) });
}

function openai(run) {
  return (run.dialect === "openai-chat" ? chat : responses)(openaiClient(run), run);
}

async function chat(client, run) {
  const tools = [zodFunction({ name: "note", parameters: schema, function: note(run) })];
  await client.chat.completions
    .runTools({ model, messages, tools, stream: run.stream })
    .on("content", (text) => (run.shown += text))
    .done();
}

async function responses(client, run) {
  const tools = [zodResponsesFunction({ name: "note", parameters: schema })];
  let request = { input: prompt };
  while (request.input.length) {
    const response = await responsesTurn(client, run, { model, tools, ...request });
    const input = response.output
      .filter((item) => item.type === "function_call")
      .map(({ call_id, parsed_arguments }) => ({
        type: "function_call_output",
        call_id,
        output: note(run)(parsed_arguments),
      }));
    request = { input, previous_response_id: response.id };
  }
}

async function responsesTurn(client, run, request) {
  if (run.stream) {
    const stream = client.responses.stream(request);
    return stream.on("response.output_text.delta", ({ delta }) => (run.shown += delta)).finalResponse();
  }
  const response = await client.responses.parse(request);
  run.shown += response.output_text;
  return response;
}

async function responsesRunner(run) {
  const client = openaiClient(run);
  const declared = zodResponsesFunction({ name: "note", parameters: schema, function: note(run) });
  const runner = new ResponsesToolRunner({ functions: [runnerFunction(declared)] });
  if (!run.stream) {
    run.shown = (await runner.run(client, { model, input: prompt })).output_text;
    return;
  }
  const onEvent = (event) => {
    if (event.type === "response.output_text.delta") run.shown += event.delta;
  };
  await runner.run(client, { model, input: prompt }, { stream: true, onEvent });
}

async function anthropic(run) {
  const streamIdleTimeout = run.idle_seconds ? run.idle_seconds * 1000 : undefined;
  const client = new Anthropic({ baseURL: run.url, apiKey, maxRetries: 0, streamIdleTimeout });
  const tools = [betaZodTool({ name: "note", description, inputSchema: schema, run: note(run) })];
  const runner = client.beta.messages.toolRunner({ model, max_tokens: 1024, messages, tools, stream: run.stream });
  for await (const turn of runner) {
    if (run.stream) await turn.on("text", (text) => (run.shown += text)).done();
    else run.shown += turn.content.map((block) => block.text ?? "").join("");
  }
}

function vercel(run) {
  const settings = { baseURL: `${run.url}/v1`, apiKey, fetch: impatientFetch(run) };
  const provider = {
    "openai-chat": createOpenAI(settings).chat,
    "openai-responses": createOpenAI(settings).responses,
    anthropic: createAnthropic(settings),
    gemini: createGoogleGenerativeAI(settings),
  }[run.dialect];
  return vercelLoop(provider, run);
}

function vercelCompatible(run) {
  const settings = { name: "scripted", baseURL: `${run.url}/v1`, apiKey, fetch: impatientFetch(run) };
  return vercelLoop(createOpenAICompatible(settings), run);
}

async function vercelLoop(provider, run) {
  const tools = { note: tool({ description, inputSchema: schema, execute: note(run) }) };
  const options = { model: provider(model), prompt, tools, stopWhen: stepCountIs(3), maxRetries: 0 };
  if (!run.stream) {
    run.shown = (await generateText(options)).text;
    return;
  }
  // textStream does not throw the provider's errors: they come here.
  const onError = ({ error }) => {
    run.error ??= describe(error);
  };
  for await (const text of streamText({ ...options, onError }).textStream) run.shown += text;
}

function describe(error) {
  const own = `${error.constructor.name}: ${error.message}`;
  return error.cause ? `${own}\ncaused by ${describe(error.cause)}` : own;
}

const loops = { openai, responsesRunner, anthropic, vercel, vercelCompatible };

for await (const line of createInterface({ input: process.stdin })) {
  const { loop, run } = JSON.parse(line);
  try {
    await loops[loop](run);
  } catch (error) {
    run.error ??= describe(error);
  }
  console.log(JSON.stringify(run));
}
process.exit(); // Idle connections would keep the process alive.
