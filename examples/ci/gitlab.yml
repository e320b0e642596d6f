# Copy into .gitlab-ci.yml. AGENT_IMAGE is an image with `retrial` and the agent's dependencies:
# build packaging/Dockerfile, and copy /usr/local/bin/retrial from it (see docs/install.md).
# For a short audit, use only the first job, without `parallel`, `--shard` and `allow_failure`.

retrial-shard:
  stage: test
  image: $AGENT_IMAGE
  parallel: 4
  script:
    - >-
      retrial audit --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
      -- python3 agent.py
  allow_failure: true # The `retrial` job reports the merged verdict.
  artifacts:
    when: always
    paths: [shards/]

retrial:
  stage: test
  image: $AGENT_IMAGE
  needs: [retrial-shard]
  script:
    - retrial report shards/* --out retrial-out
  artifacts:
    when: always
    paths: [retrial-out/]
    reports:
      junit: retrial-out/junit.xml
