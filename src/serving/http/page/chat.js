// The chat page. Whatever a model or a user writes goes in by `textContent`, so it stays text.
"use strict";

const field = id => document.getElementById(id);
let model = null;
let messages = [];
let running = null;  // Aborts the reply that is being written.

function add(parent, tag, className, text = "") {
  const turns = field("turns");
  const follows = turns.scrollHeight - turns.scrollTop - turns.clientHeight < 60;
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  parent.append(element);
  if (follows) turns.scrollTop = turns.scrollHeight;
  return element;
}

async function call(path, body, signal) {
  const key = field("key").value;
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const method = body ? "POST" : "GET";
  const reply = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) });
  if (reply.status === 401) field("key-field").hidden = false;
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}

async function findModel() {
  [model] = (await (await call("v1/models")).json()).data;
  field("model").textContent = `${model.id}, ${model.dtype}`;
  if (!model.has_chat_template) field("text").placeholder = "A text for the model to continue";
}

async function* chunksOf(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ;) {
    const { done, value } = await reader.read();
    if (done) throw new Error("The connection was lost.");
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      if (event === "data: [DONE]") return;
      if (event.startsWith("data: ")) yield JSON.parse(event.slice("data: ".length));
    }
  }
}

// Both routes' log-probabilities, as the chat route has them.
function scoresOf({ logprobs }) {
  if (!logprobs || logprobs.content) return logprobs?.content[0];
  const others = Object.entries(logprobs.top_logprobs[0]);
  return {
    logprob: logprobs.token_logprobs[0],
    top_logprobs: others.map(([token, logprob]) => ({ token, logprob })),
  };
}

const percent = logprob => `${(100 * Math.exp(logprob)).toPrecision(3)}%`;

function showToken(parent, text, scores, isReasoning) {
  const token = add(parent, "span", isReasoning ? "token reasoning" : "token", text);
  token.style.setProperty("--doubt", scores ? 1 - Math.exp(scores.logprob) : 0);
  if (!scores) return;
  const others = scores.top_logprobs.map(it => `${JSON.stringify(it.token)} ${percent(it.logprob)}`);
  token.title = `${percent(scores.logprob)}. Likeliest: ${others.join(", ")}`;
  token.onpointerenter = () => { field("detail").textContent = token.title; };
}

async function showCost(note, usage, seconds) {
  const cached = usage.prompt_tokens_details.cached_tokens;
  note.textContent = `${usage.prompt_tokens} prompt tokens (${cached} cached) and ` +
    `${usage.completion_tokens} new ones took a measured ${seconds.toFixed(2)} s.`;
  const lengths = {
    prompt_tokens: usage.prompt_tokens,
    new_tokens: Math.max(usage.completion_tokens, 1),
  };
  try {
    const card = await (await call("estimate", lengths)).json();
    note.textContent += ` On ${card.hw} at ${card.clock_mhz} MHz, with its host and nothing ` +
      `cached: a modelled ${card.latency_ms.toFixed(1)} ms.`;
  } catch (error) {
    note.textContent += ` No estimate for a card: ${error.message}.`;
  }
}

function requestFor(turn) {
  const number = id => field(id).value === "" ? null : Number(field(id).value);
  const common = {
    temperature: number("temperature"), seed: number("seed"), max_tokens: number("most"),
    stream: true, stream_options: { include_usage: true },
  };
  return model.has_chat_template
    ? ["v1/chat/completions", { ...common, messages: [...messages, turn], logprobs: true, top_logprobs: 3 }]
    : ["v1/completions", { ...common, prompt: turn.content, logprobs: 3 }];
}

async function answer(text, signal) {
  const turn = { role: "user", content: text };
  add(field("turns"), "p", "user", text);
  const shown = add(field("turns"), "p", "assistant");
  const note = add(field("turns"), "p", "note");
  const history = messages;
  let content = "";
  try {
    if (!model) await findModel();
    const start = performance.now();
    for await (const chunk of chunksOf(await call(...requestFor(turn), signal))) {
      if (chunk.error) throw new Error(chunk.error.message);
      if (chunk.usage) showCost(note, chunk.usage, (performance.now() - start) / 1000);
      for (const choice of chunk.choices) {
        const piece = choice.text ?? choice.delta.content ?? "";
        const reasoning = choice.delta?.reasoning_content;
        if (reasoning) showToken(shown, reasoning, scoresOf(choice), true);
        if (piece && !content && shown.hasChildNodes()) add(shown, "span", "", "\n\n");
        if (piece) showToken(shown, piece, scoresOf(choice), false);
        content += piece;
      }
    }
  } catch (error) {
    note.textContent = signal.aborted ? "Stopped." : error.message;
    note.classList.toggle("error", !signal.aborted);
  }
  if (content) history.push(turn, { role: "assistant", content });
}

field("form").onsubmit = async event => {
  event.preventDefault();
  if (running) return running.abort();
  const text = field("text").value;
  if (!text.trim()) return;
  field("text").value = "";
  field("send").textContent = "Stop";
  running = new AbortController();
  await answer(text, running.signal);
  running = null;
  field("send").textContent = "Send";
};

field("text").onkeydown = event => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) field("form").requestSubmit();
};

field("clear").onclick = () => {
  running?.abort();
  messages = [];
  field("turns").replaceChildren(field("hint"));
};

field("key").onchange = () => findModel().catch(() => {});
findModel().catch(error => { field("detail").textContent = error.message; });
