"""The live page, in headless Chromium."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from browser import Browser
from server_fixture import CONNECTION_ERROR, ServerTestCase, wait_until

PLAN = """
name: drill
abort: {cool_down: 1h}
buttons: [{name: teapot, for: 1h, inject: {status: 418}}]
phases:
  - {name: baseline, for: 1h}
  - {name: throttled, for: 1h, inject: {status: 429, retry_after: 1h}}
  - {name: hang, for: 1h, inject: {fault: silence}}
"""
FITS_VIEWPORT = """document.documentElement.scrollWidth <= innerWidth
    && document.querySelector('#abort').getBoundingClientRect().bottom <= innerHeight"""
BAR_HEIGHT = "document.querySelector('#chart .first').getBBox().height"
MARKUP = "<img src=x onerror=alert(1)>"


class LivePageTest(ServerTestCase):
    def setUp(self):
        super().setUp()
        self.browser = Browser(self.directory / "profile")
        self.addCleanup(self.browser.close)

    def test_every_button_works(self):
        server, page = self.start_game_day(PLAN, "--wait"), self.browser
        page.open_url(server.page_url)
        page.wait_for_text("#pause", "Start")
        self.assertNotIn(server.token, page.evaluate("location.href"))
        page.click("#pause")
        page.wait_for_text("#phase", "baseline")
        page.click("#fire")
        page.wait_for_text("#phase", "teapot")
        self.assertEqual(server.send_traffic(path="/tea"), 418)
        page.click("#pause")
        page.wait_for_text("#stage", "paused")
        self.assertEqual(server.send_traffic(path="/tea"), 200)
        page.click("#pause")
        page.wait_for_text("#stage", "clean")

        page.click("#skip")
        page.wait_for_text("#phases .running", "throttled")
        self.assertEqual([server.send_traffic(client=MARKUP) for _ in range(2)], [429, 429])
        page.wait_for_text("#clients tr", "ignored Retry-After ×1")
        self.assertEqual(page.get_text("#clients th"), MARKUP)
        page.type_text("#note", MARKUP)
        page.click("#add-note")
        page.wait_for_text("#event-list .note", MARKUP)
        self.assertEqual(page.evaluate("document.images.length"), 0)

        page.click("#skip")
        page.wait_for_text("#phase", "hang")
        with ThreadPoolExecutor() as pool:
            held = pool.submit(server.send_traffic)
            page.wait_for_text("#held", "1")
            page.wait_for_text("#errors-limit", "1 hanging")
            page.click("#abort")
            self.assertEqual(held.result(), CONNECTION_ERROR)
        self.assertEqual(server.send_traffic(), 200)
        page.wait_for_text("#banner", "Aborted")

        self.assertEqual(page.list_events("Runtime.exceptionThrown"), [])
        self.assertEqual(page.list_events("Log.entryAdded"), [])
        for event in page.list_events("Network.requestWillBeSent"):
            control_url = f"http://127.0.0.1:{server.control_port}/"
            url = event["request"]["url"]
            self.assertTrue(url.startswith((control_url, "data:")), url)
        server.stop()
        page.wait_for_text("#banner", "not responding")

    def test_asks_for_token_and_renders_traffic(self):
        server, page = self.start_server("serve"), self.browser
        page.open_url(server.page_url.split("#")[0])
        page.wait_for_text("#unlock", "control token")
        page.type_text("#token", server.token)
        page.click("#unlock button")
        page.wait_for_text("#stage", "serving")
        server.send_traffic()
        wait_until(lambda: page.evaluate(BAR_HEIGHT))
        for width, height in ((1920, 1080), (1280, 720), (390, 844)):
            page.resize(width, height)
            wait_until(lambda: page.evaluate(FITS_VIEWPORT))

    def test_cross_origin_page_cannot_abort_even_with_token(self):
        server, page = self.start_game_day(PLAN), self.browser
        page.open_url(self.start_upstream().url)
        wait_until(lambda: page.evaluate("location.protocol") == "http:")
        for mode in ("cors", "no-cors"):
            outcome = page.evaluate(f"""fetch('http://127.0.0.1:{server.control_port}/api/abort', {{
                method: 'POST', mode: '{mode}', headers: {{Authorization: 'Bearer {server.token}'}},
            }}).then(() => 'answered', () => 'blocked')""")
            self.assertEqual(outcome, "blocked")
        self.assertEqual(server.get_state()["stage"], "running")


if __name__ == "__main__":
    unittest.main()
