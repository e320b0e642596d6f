// Typical use of the OpenAI SDK. With `stream`, the loop does not detect a truncated stream.
import { createRequire } from 'node:module';

const OpenAI = createRequire(new URL('../../../examples/', import.meta.url))('openai');
const request = { model: 'gpt-4o-mini', messages: [{ role: 'user', content: 'Say hello' }] };
const { completions } = new OpenAI({ maxRetries: 0 }).chat;

if (process.argv[2] === 'stream') {
  for await (const chunk of await completions.create({ ...request, stream: true })) {
    process.stdout.write(chunk.choices[0]?.delta?.content ?? '');
  }
} else {
  console.log((await completions.create(request)).choices[0].message.content);
}
