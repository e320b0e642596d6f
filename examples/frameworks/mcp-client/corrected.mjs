// The same client. MCP has no idempotency keys, so it searches for the ticket before creating it.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js';

import { requireEnv } from '../environment.mjs';
import { fetchWithRetry } from '../fetch-with-retry.mjs';

const requestOptions = { timeout: 600_000 };
const client = new Client({ name: 'ticket-filer', version: '1.0.0' });

/**
 * Calls a tool and parses its JSON result. Throws if the result has `isError` set.
 * @param {string} name
 * @param {Record<string, unknown>} input
 */
async function callTool(name, input) {
  const response = await client.callTool({ name, arguments: input }, undefined, requestOptions);
  const { content, isError } = CallToolResultSchema.parse(response);
  const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
  if (isError) throw new Error(`${name} failed: ${text}`);
  return JSON.parse(text);
}

const url = new URL(requireEnv('MCP_URL'));
const transport = new StreamableHTTPClientTransport(url, { fetch: fetchWithRetry });
await client.connect(transport, requestOptions);
try {
  const title = 'Renew the certificate';
  const [existingTicket] = await callTool('search_tickets', { title });
  console.log(existingTicket ?? (await callTool('create_ticket', { title })));
} finally {
  await client.close();
}
