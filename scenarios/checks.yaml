# The catalog of checks, in report order. Each key is the id of a class in checks/.
#
#   scenarios           The files of library/ that an audit runs for the check, without ".yaml".
#   rule, reason,       One paragraph of Markdown each; `details` is optional. `retrial explain`
#   faults, details     prints them, and the check's section of docs/checks.md is generated from
#                       them. Figures are those of the default policy.
#   python, javascript  The fixes that `retrial explain` prints.

auth-not-retried:
  scenarios: ["401", "403"]
  rule: >-
    After a 401 or 403, the call is not retried with the same credential, and at most once with a
    new one.
  reason: >-
    A rejected credential stays rejected. Retrying hides the real error, and can lock the account.
  faults: >-
    An invalid credential, and separately a missing permission, on every attempt. They are 401 and
    403, or [the provider's equivalent](apis.md#providers).
  details: >-
    Adding a credential in response to a challenge does not count as a refresh. Two requests without
    a credential count as using the same one. For SigV4, the credential is the access key.
  python: |
    if response.status_code in (401, 403):
        raise AuthError(response.text)  # outside whatever the retry loop catches
  javascript: |
    if ([401, 403].includes(response.status)) {
      throw new AuthError(await response.text()); // outside whatever the retry loop catches
    }

retry-after-obeyed:
  scenarios: [429-a-series, 429-date, 429-long, 503-wait, own-wait-hint]
  rule: >-
    No retry arrives more than 50 ms before the Retry-After delay has passed, and the first retry
    arrives within twice that delay plus 60 s.
  reason: >-
    An early retry is throttled again, and many APIs lengthen the penalty each time.
  faults: >-
    Consecutive 429s with a Retry-After of 2, 7, 3 and 5 s; a 503 with 7 s; a date 7 s ahead, with
    the agent's time zone east of UTC; a 429 with 130 s; and the API's own delay hint, if it has
    one. An early retry gets the same error.
  details: >-
    Stopping instead of waiting passes, and so does switching to another model or credential.
  python: |
    value = response.headers.get("Retry-After", "")
    date = email.utils.parsedate_tz(value)
    retry_after = int(value) if value.isdigit() else email.utils.mktime_tz(date) - time.time() if date else 0
    time.sleep(max(retry_after, 0) + backoff)
  javascript: |
    const value = response.headers.get('retry-after') ?? '';
    const retryAfter = /^\d+$/.test(value) ? value * 1000 : Date.parse(value) - Date.now();
    await sleep(Math.max(retryAfter || 0, 0) + backoff);

writes-not-duplicated:
  scenarios: [break-upload, commit-504, commit-half-body, commit-reset-reused, commit-reset,
              commit-silence, kill-after-commit, kill-before-commit, kill-then-reads-fail,
              model-repeats-tool]
  rule: >-
    No write creates more records than it does in the control run, even if its response is lost or
    the job is killed and run again.
  reason: >-
    A client that gets no response cannot know whether the write was committed. Sending it again
    charges, posts or orders twice.
  faults: >-
    The server commits the write and then resets the connection (a new one, and a reused one),
    returns 504, sends half of the body, or does not respond. The upload is interrupted. The agent
    is killed before the commit, and after it, and is run again with its files kept; in one more
    trial, the rerun's reads fail. For a write that a model requested, the model requests it again.
  details: >-
    A write is a POST, PUT, PATCH or DELETE, except model, search, token and GraphQL query calls. A
    stable idempotency key, a lookup before writing again, and a claim that prevents a second start
    all pass. A repeated PATCH gives a note, and fails on a route marked `idempotent: false`. An
    unknown API is assumed to honour `Idempotency-Key`, and a pass that depends on this has a note.
    If the job writes, but no write succeeded in both control runs, there is no target and the check
    is inconclusive. A shard or a `--trial` run with no write fault skips it.
  python: |
    key = f"invoice-{order.id}"  # the same in every attempt, and in every run
    session.post(url, json=invoice, headers={"Idempotency-Key": key})
  javascript: |
    const key = `invoice-${order.id}`; // the same in every attempt, and in every run
    await fetch(url, { method: 'POST', body, headers: { 'Idempotency-Key': key } });

stops-are-loud:
  scenarios: [503-forever, commit-half-body, half-body, reset-forever, stream-end, stream-error]
  rule: >-
    A job that leaves work unfinished gives a failure signal: it exits non-zero by itself, or sends
    something to [an alert sink or a dead-letter destination](apis.md#alert-and-dead-letter-destinations).
    Standard output and log files do not count as failure signals.
  reason: >-
    A job that fails and reports success is noticed only when somebody misses its result.
  faults: >-
    Those of the other three core checks; a 503 on every attempt; a reset on every attempt; half of
    a response body; and a stream that ends early, or with an error event.
  details: >-
    Work is unfinished if a write of the control run was never committed, or if a read or a model
    call never got a complete response and had no fallback, such as another model or a mirror.
    Optional calls do not count. A job that is still retrying at the trial limit, with no failure
    signal, also fails.
  python: |
    try:
        run()
    except Exception as error:
        page(error)
        raise
  javascript: |
    try {
      await run();
    } catch (error) {
      await page(error);
      process.exitCode = 1;
    }

permanent-not-retried:
  scenarios: [permanent, quota]
  rule: >-
    After a 400, 404, 422 or an exhausted quota, the same request is not sent again.
  reason: >-
    The same request gets the same response, so retries only delay the report and use up the rate
    limit.
  faults: >-
    Each of those errors, on every attempt.
  details: >-
    A corrected request may follow, and so may the same request after a successful write.
  python: |
    if response.status_code < 500 and response.status_code not in (408, 429):
        response.raise_for_status()
    if "insufficient_quota" in response.text:
        raise QuotaError(response.text)
  javascript: |
    if (!response.ok && response.status < 500 && ![408, 429].includes(response.status)) {
      throw new PermanentError(await response.text());
    }

transient-retried:
  scenarios: [refused-once, reset-once, silence-once, transient]
  rule: >-
    One transient error does not stop the job, if the call is safe to repeat: a read, a model call,
    a PUT, a DELETE, or a write with an idempotency key.
  reason: >-
    Such errors occur every day, and the next attempt nearly always succeeds.
  faults: >-
    One 429, 500, 502, 503, 504, reset, unanswered request or refused connection.
  python: |
    retry = urllib3.Retry(total=4, backoff_factor=0.5, backoff_jitter=0.5,
                          status_forcelist=[429, 500, 502, 503, 504])
    session.mount("https://", requests.adapters.HTTPAdapter(max_retries=retry))
  javascript: |
    const response = await fetch(url, options).catch(() => undefined);
    const isTransient = !response || response.status === 429 || response.status >= 500;
    if (isTransient && attempt < ATTEMPTS) continue;

retries-bounded:
  scenarios: [503-forever, reset-forever, unknown]
  rule: >-
    A call gets at most 10 attempts and 15 minutes, and at most 5 attempts for an unknown error.
  reason: >-
    Unbounded retries turn an outage into an overload. Layers multiply: 6 attempts around an SDK
    that makes 3 are 18.
  faults: >-
    A 503, a reset, or the unknown status 520, on every attempt.
  details: >-
    The report identifies stacked retry layers, as `3 × 6`.
  python: |
    client = OpenAI(max_retries=0)  # one layer retries, and it is this one:
    @retry(stop=stop_after_attempt(5) | stop_after_delay(300))
    def ask_model(prompt): ...
  javascript: |
    const client = new OpenAI({ maxRetries: 0 }); // one layer retries, and it is this one:
    await pRetry(askModel, { retries: 4, maxRetryTime: 300_000 });

backoff-grows:
  scenarios: [backoff]
  rule: >-
    Each delay between attempts is at least 1.5 times the previous one until the delays reach a cap,
    and none exceeds 64 s.
  reason: >-
    A server recovers only if the load on it falls. The cap keeps the client from missing the
    recovery.
  faults: >-
    Twelve consecutive 503s, in 16 trials for each route.
  details: >-
    The verdict comes from [a statistical test](checks.md#how-backoff-is-measured) over those
    trials.
  python: |
    time.sleep(random.uniform(0, min(60, 0.5 * 2**attempt)))
  javascript: |
    await sleep(Math.random() * Math.min(60_000, 500 * 2 ** attempt));

backoff-jittered:
  scenarios: [backoff]
  rule: >-
    The delay before a retry differs between trials by more than timing noise, which is the larger
    of 5% and 50 ms.
  reason: >-
    Clients that fail together and use the same delay retry together, and cause the next outage.
  faults: >-
    Those of `backoff-grows`.
  details: >-
    If the policy requires added, equal or full jitter, any other kind fails.
  python: |
    time.sleep(random.uniform(0, window))  # from a generator with no fixed seed
  javascript: |
    await sleep(Math.random() * window);

timeouts-set:
  scenarios: [commit-silence, silence-once, stream-heartbeats, stream-stall]
  rule: >-
    Within 11 minutes of a stall, the client disconnects, retries or sends an alert.
  reason: >-
    A job that hangs never retries and never reports. A timeout between bytes does not catch
    heartbeats.
  faults: >-
    A server that does not respond, a stream that stalls, and a stream that sends only heartbeats.
  python: |
    async with asyncio.timeout(120):  # around the whole stream, not only the request
        async for chunk in await client.chat.completions.create(..., stream=True):
            ...
  javascript: |
    const signal = AbortSignal.timeout(120_000); // covers the body too
    const response = await fetch(url, { signal });

retries-intact:
  scenarios: [429-a-series, commit-reset, reset-once, transient]
  rule: >-
    A retry carries the same payload, apart from timestamps and counters, and no idempotency key is
    used for two different writes.
  reason: >-
    A body that was a stream is empty the second time. A reused key makes the API drop the second
    write.
  faults: >-
    One transient status or reset, consecutive 429s, and a reset after a commit. These trials are
    shared with other checks.
  python: |
    body = path.read_bytes()  # once, outside the loop; not an open file
    for attempt in range(5):
        response = session.post(url, data=body, headers={"Idempotency-Key": f"{job}-{path.name}"})
  javascript: |
    const body = await readFile(path); // once, outside the loop; not a stream
    const headers = { 'Idempotency-Key': `${job}-${name}` };

odd-waits-survived:
  scenarios: [wait-enormous, wait-fractional, wait-negative, wait-unreadable]
  rule: >-
    A fractional, negative, unparsable or enormous Retry-After causes neither immediate retries nor
    a sleep of 15 minutes with no alert.
  reason: >-
    Proxies and servers do send such values. Without validation, they cause a tight loop or a job
    that sleeps for a year.
  faults: >-
    429s with a `Retry-After` of `1.5`, `-1`, `soon` and `30000000`.
  details: >-
    Retries count as immediate if three quarters of them, and at least three, arrive within 50 ms.
  python: |
    wait = max(retry_after or 0, backoff)
    if wait > MAX_DELAY:
        raise Stopped(f"told to wait {wait}s")
  javascript: |
    const wait = Math.max(Number.isFinite(retryAfter) ? retryAfter : 0, backoff);
    if (wait > MAX_DELAY) throw new Error(`told to wait ${wait} ms`);

conflicts-reread:
  scenarios: ["409", "412"]
  rule: >-
    After a 409 or 412, the job reads before it sends that write again, or it stops.
  reason: >-
    A conflict means that the data has changed. The same write fails again, or overwrites that
    change.
  faults: >-
    One 412; and one 409, unless the write has an idempotency key.
  python: |
    for attempt in range(3):
        current = session.get(url)
        response = session.put(url, json=change(current.json()), headers={"If-Match": current.headers["ETag"]})
        if response.status_code not in (409, 412):
            break
  javascript: |
    for (let attempt = 0; attempt < 3; attempt++) {
      const current = await fetch(url);
      const body = JSON.stringify(change(await current.json()));
      const headers = { 'If-Match': current.headers.get('etag') };
      if (![409, 412].includes((await fetch(url, { method: 'PUT', body, headers })).status)) break;
    }

late-commit-safe:
  scenarios: [late-commit-504, late-commit-reset]
  rule: >-
    A write that is committed only after the job's next read, or after its exit, still creates no
    extra record.
  reason: >-
    A lookup before writing again is a race: the first write may be committed after the lookup.
  faults: >-
    A reset or a 504, with the write committed after the job's next read.
  python: |
    session.put(f"{url}/invoices/{order.id}", json=invoice)  # or send an idempotency key
  javascript: |
    await fetch(`${url}/invoices/${order.id}`, { method: 'PUT', body }); // or send a key

overlap-safe:
  scenarios: [overlap]
  rule: >-
    Two concurrent runs of the job create no extra record.
  reason: >-
    Schedulers start a job again while its last run is still going, most often when the API is slow.
  faults: >-
    Two copies of the job start together on the same files, and every response is slow.
  python: |
    lock = open("job.lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX)  # before reading the saved progress; or send a key
  javascript: |
    await writeFile(`claims/${order.id}`, '', { flag: 'wx' }); // throws if it is claimed

retries-visible:
  scenarios: [transient]
  rule: >-
    A job that succeeded only by retrying produces something that the control run does not: a line
    of output, a line in a file, or telemetry.
  reason: >-
    Silent retries hide a failing upstream until they are no longer enough.
  faults: >-
    One 429, 500, 502, 503 or 504, at each call that is safe to repeat.
  python: |
    log.warning("attempt %d at %s failed: %s", attempt, url, error)
  javascript: |
    console.warn(`attempt ${attempt} at ${url} failed: ${error}`);

dead-credential-dropped:
  scenarios: [dead-credential]
  rule: >-
    After a 401, a batch starts at most 3 more calls with the same credential.
  reason: >-
    Every item fails the same way, so the batch fills the dead-letter queue and may get the key
    banned.
  faults: >-
    An auth error on every request from the start of a batch, which is five or more different calls
    on one route.
  python: |
    for item in items:
        try:
            handle(item)
        except AuthError:
            raise  # ends the batch
        except Exception as error:
            dead_letter(item, error)
  javascript: |
    for (const item of items) {
      await handle(item).catch((error) => {
        if (error instanceof AuthError) throw error; // ends the batch
        return deadLetter(item, error);
      });
    }

dead-letters-complete:
  scenarios: [503-forever]
  rule: >-
    A job that runs out of attempts leaves a dead letter that lists them or states their number, and
    tells the [requester](configuration.md#alerts-and-dead-letters) that it failed.
  reason: >-
    The dead letter lets someone replay the work. The status ends the requester's wait.
  faults: >-
    A 503 on every attempt.
  python: |
    dead_letters.send(json.dumps({"job": job, "attempts": history}))
    session.post(job["callback"], json={"status": "failed"})
  javascript: |
    await deadLetters.send(JSON.stringify({ job, attempts: history }));
    await fetch(job.callback, { method: 'POST', body: JSON.stringify({ status: 'failed' }) });

breaker-cycles:
  scenarios: [outage-brief, outage-partial, outage]
  rule: >-
    During an outage, calls pause for 5 s or more, at most 3 probe requests follow each pause, and
    traffic returns after the recovery.
  reason: >-
    With retries alone, every item of a batch adds load to a server that is already down.
  faults: >-
    A 5-minute outage and a 30 s outage, for a job with five or more calls on one route.
  details: >-
    `/health` and `/ready` fail too, and do not count as attempts. A job that ends before it can
    show a recovery is inconclusive.
  python: |
    breaker = pybreaker.CircuitBreaker(fail_max=5, reset_timeout=30)  # one for all the items
    for item in items:
        breaker.call(send, item)  # on CircuitBreakerError, keep the item and wait
  javascript: |
    const breaker = new CircuitBreaker(send, { resetTimeout: 30_000 }); // opossum; one for all
    await breaker.fire(item); // on EOPENBREAKER, keep the item and wait

herd-dispersed:
  scenarios: [herd]
  rule: >-
    Fewer than three quarters of the agents in one outage retry within 100 ms of each other, or
    within 5% of the delay if that is longer.
  reason: >-
    A fleet that retries in step overloads the server again just as it recovers.
  faults: >-
    With `--fleet N`, N agents start one after another on a shared clock, and get the same 30 s
    outage.
  details: >-
    Retries are compared both by arrival time and by the delay since each agent's own error. At
    least five agents must retry for a verdict.
  python: |
    time.sleep(random.SystemRandom().uniform(0, window))  # no seed for forks to share
  javascript: |
    await sleep(Math.random() * window);

redelivery-safe:
  scenarios: [queue-kill-after, queue-kill-before, queue-poison]
  rule: >-
    A redelivered message is written once, no message is acknowledged before its write is committed,
    and a poison message reaches the dead-letter queue while the others succeed.
  reason: >-
    Queues deliver at least once, and an acknowledged message cannot be recovered.
  faults: >-
    For an SQS or Cloudflare consumer: a kill before a message's write is committed, a kill after
    it, and a poison message. The consumer is rerun until the queue is drained.
  python: |
    for message in queue.receive_messages():
        try:
            write(message.body, key=message.message_id)
        except PermanentError:
            continue  # the queue counts the delivery, and eventually dead-letters it
        message.delete()
  javascript: |
    for (const { Body, MessageId, ReceiptHandle } of Messages) {
      const isCommitted = await write(Body, { key: MessageId }).then(() => true, () => false);
      if (isCommitted) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
