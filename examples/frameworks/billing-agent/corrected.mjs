// The same agent, safe to retry and to run again.
import { Agent, run, setDefaultOpenAIClient, setTracingDisabled, tool } from '@openai/agents';
import { WebClient } from '@slack/web-api';
import OpenAI from 'openai';
import Stripe from 'stripe';
import { z } from 'zod';

import { getStripeAddress, requireEnv } from '../environment.mjs';
import { fetchWithRetry } from '../fetch-with-retry.mjs';

// Idempotency keys derive from the job's input, because model output can differ between runs.
const ORDER = 'A-1001';
const CHANNEL = 'C0BILLING';
const TOTAL_TIMEOUT_MS = 600_000;

setTracingDisabled(true);
setDefaultOpenAIClient(new OpenAI({ fetch: fetchWithRetry, maxRetries: 0 }));
const stripe = new Stripe(requireEnv('STRIPE_SECRET_KEY'), {
  ...getStripeAddress(),
  httpClient: Stripe.createFetchHttpClient(fetchWithRetry),
  maxNetworkRetries: 0,
  timeout: TOTAL_TIMEOUT_MS,
});
const slack = new WebClient(requireEnv('SLACK_BOT_TOKEN'), {
  slackApiUrl: requireEnv('SLACK_API_URL'),
  fetch: fetchWithRetry,
  rejectRateLimitedCalls: true,
  retryConfig: { retries: 0 },
});

const chargeTool = tool({
  name: 'charge_customer',
  description: 'Charge the customer for the order.',
  parameters: z.object({ cents: z.number().int().min(50) }),
  // By default a tool's error is returned to the model, and the job exits with status 0.
  errorFunction: null,
  async execute({ cents }) {
    const payment = await stripe.paymentIntents.create(
      { amount: cents, currency: 'usd', confirm: true, metadata: { order: ORDER } },
      { idempotencyKey: `charge-${ORDER}` },
    );
    return `Payment ${payment.id}: ${payment.status}`;
  },
});

const notifyTool = tool({
  name: 'tell_the_team',
  description: 'Post a note in the billing channel.',
  parameters: z.object({ text: z.string() }),
  errorFunction: null,
  async execute({ text }) {
    // Slack has no idempotency keys, so check for the message before posting.
    const { messages = [] } = await slack.conversations.history({ channel: CHANNEL });
    if (messages.some((message) => message.text?.startsWith(`${ORDER}:`))) return 'Posted';

    await slack.chat.postMessage({ channel: CHANNEL, text: `${ORDER}: ${text}` });
    return 'Posted';
  },
});

const agent = new Agent({
  name: 'Billing',
  instructions: 'Charge for the order, then tell the team.',
  tools: [chargeTool, notifyTool],
});
const result = await run(agent, `Order ${ORDER} has shipped. It costs $42.`);
console.log(result.finalOutput);
