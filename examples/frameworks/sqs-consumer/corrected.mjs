// The same consumer. A message is deleted only once its invoice exists, and redelivery does not
// create a duplicate invoice.
import {
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';

import { requireEnv } from '../environment.mjs';
import { fetchWithRetry } from '../fetch-with-retry.mjs';

// Unprocessed messages stay in the queue, so the next run is the retry.
const sqs = new SQSClient({
  maxAttempts: 1,
  requestHandler: { requestTimeout: 60_000, throwOnRequestTimeout: true },
});
const QueueUrl = requireEnv('QUEUE_URL');

/** The credential is invalid, so every other message would fail too. */
class AccessError extends Error {}

/** @param {import('@aws-sdk/client-sqs').Message} message */
async function createInvoice({ MessageId, Body }) {
  const response = await fetchWithRetry(`${requireEnv('BILLING_URL')}/invoices`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': `invoice-${MessageId}` },
    body: Body,
  });
  const errorMessage = `Billing returned ${response.status}`;
  if ([401, 403].includes(response.status)) throw new AccessError(errorMessage);
  if (!response.ok) throw new Error(errorMessage);
  await response.json();
}

/** Messages that failed, or that a killed run received, stay in flight until their timeout. */
async function isDrained() {
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
  );
  return (
    Attributes?.ApproximateNumberOfMessages === '0' &&
    Attributes.ApproximateNumberOfMessagesNotVisible === '0'
  );
}

while (!(await isDrained())) {
  const { Messages = [] } = await sqs.send(
    new ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds: 20, VisibilityTimeout: 60 }),
  );
  for (const message of Messages) {
    try {
      await createInvoice(message);
    } catch (error) {
      if (error instanceof AccessError) throw error;
      // An undeleted message is redelivered, and finally moved to the dead-letter queue.
      console.error(`Message ${message.MessageId} failed:`, error);
      process.exitCode = 1;
      continue;
    }
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
  }
}
