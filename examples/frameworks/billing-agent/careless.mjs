// A tutorial-style billing agent that uses every SDK's default settings.
import { Agent, run, setTracingDisabled, tool } from '@openai/agents';
import { WebClient } from '@slack/web-api';
import Stripe from 'stripe';
import { z } from 'zod';

import { getStripeAddress, requireEnv } from '../environment.mjs';

setTracingDisabled(true);
const stripe = new Stripe(requireEnv('STRIPE_SECRET_KEY'), getStripeAddress());
const slack = new WebClient(requireEnv('SLACK_BOT_TOKEN'), {
  slackApiUrl: requireEnv('SLACK_API_URL'),
});

const chargeTool = tool({
  name: 'charge_customer',
  description: 'Charge the customer for an order.',
  parameters: z.object({ order: z.string(), cents: z.number().int().min(50) }),
  async execute({ order, cents }) {
    const payment = await stripe.paymentIntents.create({
      amount: cents,
      currency: 'usd',
      confirm: true,
      metadata: { order },
    });
    return `Payment ${payment.id}: ${payment.status}`;
  },
});

const notifyTool = tool({
  name: 'tell_the_team',
  description: 'Post a note in the billing channel.',
  parameters: z.object({ text: z.string() }),
  async execute({ text }) {
    await slack.chat.postMessage({ channel: 'C0BILLING', text });
    return 'Posted';
  },
});

const agent = new Agent({
  name: 'Billing',
  instructions: 'Charge for the order, then tell the team.',
  tools: [chargeTool, notifyTool],
});
const result = await run(agent, 'Order A-1001 has shipped. It costs $42.');
console.log(result.finalOutput);
