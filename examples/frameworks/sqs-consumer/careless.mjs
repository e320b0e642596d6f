// Creates an invoice for each order in a queue. It logs errors and deletes the message regardless.
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';

import { requireEnv } from '../environment.mjs';

const sqs = new SQSClient({});
const QueueUrl = requireEnv('QUEUE_URL');

for (;;) {
  const { Messages = [] } = await sqs.send(
    new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 1 }),
  );
  if (Messages.length === 0) break;

  for (const { Body, ReceiptHandle } of Messages) {
    try {
      await fetch(`${requireEnv('BILLING_URL')}/invoices`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: Body,
      });
    } catch (error) {
      console.error(error);
    }
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  }
}
