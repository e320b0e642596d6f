"""Drives headless Chromium through its DevTools pipe."""

import base64
import json
import os
import subprocess

from server_fixture import wait_until


class Browser:
    def __init__(self, profile_directory, width=1600, height=900):
        child_input, self.command_pipe = os.pipe()
        self.response_pipe, child_output = os.pipe()
        # Chromium expects the pipe on descriptors 3 and 4. Name resolution is disabled.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             "--remote-debugging-pipe", f"--user-data-dir={profile_directory}", "about:blank"],
            stdin=child_input, stdout=child_output, stderr=subprocess.DEVNULL)
        os.close(child_input)
        os.close(child_output)
        self.buffer = b""
        self.events = []
        self.last_message_id = 0
        self.session = {}
        target = self.send_command("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send_command("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Runtime", "Log", "Network"):
            self.send_command(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        os.close(self.command_pipe)
        self.process.terminate()
        self.process.wait()
        os.close(self.response_pipe)

    def send_command(self, method, **params):
        self.last_message_id += 1
        message = {"id": self.last_message_id, "method": method, "params": params, **self.session}
        os.write(self.command_pipe, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.buffer:
                chunk = os.read(self.response_pipe, 1 << 20)
                assert chunk, "Chromium closed the pipe"
                self.buffer += chunk
            text, self.buffer = self.buffer.split(b"\0", 1)
            response = json.loads(text)
            if response.get("id") == self.last_message_id:
                return response.get("result", {})
            self.events.append(response)

    def resize(self, width, height):
        self.send_command("Emulation.setDeviceMetricsOverride", width=width, height=height,
                          deviceScaleFactor=1, mobile=False)

    def open_url(self, url):
        self.send_command("Page.navigate", url=url)

    def evaluate(self, expression):
        response = self.send_command("Runtime.evaluate", expression=expression, returnByValue=True,
                                     awaitPromise=True)
        return response.get("result", {}).get("value")

    def get_text(self, selector):
        """Returns the element's text, or an empty string if it is hidden."""
        return self.evaluate(f"""(element => element?.checkVisibility() ? element.textContent : '')(
            document.querySelector({json.dumps(selector)}))""") or ""

    def wait_for_text(self, selector, substring):
        wait_until(lambda: substring in self.get_text(selector))

    def click(self, selector):
        """Sends mouse events, so that a covered or off-screen element is not clicked."""
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        for kind in ("mousePressed", "mouseReleased"):
            self.send_command("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                              x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def type_text(self, selector, text):
        self.click(selector)
        self.send_command("Input.insertText", text=text)

    def list_events(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def save_screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send_command("Page.captureScreenshot")["data"]))
