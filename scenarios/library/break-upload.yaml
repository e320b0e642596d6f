description: The connection breaks while the body is uploading.
aim: {at: write, needs: request-body}
rules:
  - match: {call: target}
    script:
      - {fault: break-upload}
