// An MCP client that makes up to three attempts at a tool call, whatever the error.
import { setTimeout as sleep } from 'node:timers/promises';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { requireEnv } from '../environment.mjs';

const client = new Client({ name: 'ticket-filer', version: '1.0.0' });
await client.connect(new StreamableHTTPClientTransport(new URL(requireEnv('MCP_URL'))));

for (let attempt = 1; attempt <= 3; attempt++) {
  try {
    const title = 'Renew the certificate';
    const result = await client.callTool({ name: 'create_ticket', arguments: { title } });
    console.log(result.content);
    break;
  } catch (error) {
    console.error(`Attempt ${attempt} failed:`, error);
    await sleep(1000);
  }
}
await client.close();
