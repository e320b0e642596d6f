"""Every host name resolves to the mock, and all other destinations are denied."""

import select
import subprocess
import threading
from socket import AF_INET, AF_UNIX, SOCK_STREAM

from external_servers import create_external_servers
from isolation_fixture import for_both_levels, for_levels, main, needs_test_namespaces


def respond_once(server):
    def respond():
        with server.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nreal service\n")
    threading.Thread(target=respond, daemon=True).start()


@for_both_levels
@needs_test_namespaces
class Network:
    def test_any_name_and_http_port_reaches_the_mock(self):
        self.environment["https_proxy"] = "http://127.0.0.1:9"
        hosts = ["api.example.test", "api.example.test:8443", "a" * 63 + ".example.test", "bare"]
        urls = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
        lines = self.run_isolated(f"curl -sS {' '.join(urls)}")
        self.assertEqual(lines, [f"mock for {url.split('//')[1]}" for url in urls])

    def test_a_client_with_an_empty_environment_reaches_and_trusts_the_mock(self):
        self.assertEqual(self.run_isolated("env -i curl -sS https://api.example.test"),
                         ["mock for api.example.test"])

    def test_a_strict_client_with_its_own_certifi_trusts_the_mock(self):
        self.create_file("certifi/cacert.pem", "Public roots, without the mock's authority.")
        self.create_file("agent.py", """import os, ssl, urllib.request
context = ssl.create_default_context(cafile=os.path.abspath('certifi/cacert.pem'))
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen('https://api.example.test', context=context).read().decode().strip())
""")
        self.assertEqual(self.run_isolated("python3 agent.py"), ["mock for api.example.test"])

    def test_an_in_process_dns_resolver_gets_a_response(self):
        script = "dns.resolve4('api.example.test', (error, ips) => console.log(error, ips))"
        self.assertEqual(self.run_isolated(f'node -e "{script}"'), ["null [ '198.18.0.1' ]"])

    def test_a_database_connection_is_denied_and_reported_once(self):
        lines = self.run_isolated(
            "for try in 1 2; do curl -s db.example.test:5432 || echo $?; done")
        self.assertEqual(lines, ["refused connection db.example.test:5432", "7", "7"])

    def test_the_callback_can_refuse_a_connection(self):
        self.environment["REFUSE_FIRST_CONNECTION"] = "1"
        lines = self.run_isolated(
            "for try in 1 2; do curl -s http://api.example.test || echo $?; done")
        self.assertEqual(lines, ["7", "mock for api.example.test"])

    def test_traffic_to_external_servers_is_denied_and_reported(self):
        servers = create_external_servers(self)
        lines = self.run_isolated("python3 send_to_external.py")
        self.assert_no_traffic(*servers)
        self.assertCountEqual(lines, [f"refused {name}" for name in servers.values()])

    def test_the_agent_can_bind_a_port_that_is_in_use_on_the_host(self):
        server = self.create_server(AF_INET, SOCK_STREAM, ("", 8000))
        self.install_agent("local_servers.py")
        self.assertEqual(self.run_isolated("python3 local_servers.py 8000"),
                         ["stream"] * 4 + ["datagram"])
        self.assert_no_traffic(server)

    def test_a_command_reaches_a_server_started_by_an_earlier_command(self):
        self.create_file("page", "served\n")
        lines = self.run_isolated("python3 -m http.server 8001 > /dev/null 2>&1 &",
                                  "until curl -s localhost:8001/page; do sleep 0.05; done")
        self.assertEqual(lines[-1], "served")

    def test_only_allowed_services_are_reachable(self):
        tcp_server = self.create_server(AF_INET, SOCK_STREAM, ("127.0.0.1", 0))
        unix_server = self.create_server(AF_UNIX, SOCK_STREAM, self.home / "service.sock")
        other_server = self.create_server(AF_INET, SOCK_STREAM, ("127.0.0.1", 0))
        respond_once(tcp_server)
        respond_once(unix_server)
        port, other_port = tcp_server.getsockname()[1], other_server.getsockname()[1]
        lines = self.run_isolated(f"""
            curl -sS 127.0.0.1:{port}
            curl -sS --unix-socket ~/service.sock http://service
            curl -s 127.0.0.1:{other_port} || true""",
                                  allow=[f"localhost:{port}", "../service.sock"])
        self.assertEqual(lines, ["real service", "real service",
                                 f"refused connection 127.0.0.1:{other_port}"])
        self.assert_no_traffic(other_server)

    def test_names_in_the_hosts_file_are_mocked_or_allowed_too(self):
        subprocess.run(["ip", "address", "replace", "192.0.2.7", "dev", "lo"], check=True)
        hosts = self.create_file("hosts", "127.0.0.1 localhost\n192.0.2.7\tdb.test # ours\n")
        subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
        self.addCleanup(subprocess.run, ["umount", "/etc/hosts"], check=True)
        service = self.create_server(AF_INET, SOCK_STREAM, ("192.0.2.7", 0))
        respond_once(service)
        allowed = f"db.test:{service.getsockname()[1]}"
        lines = self.run_isolated(f"curl -sS https://db.test {allowed}", allow=[allowed])
        self.assertEqual(lines, ["mock for db.test", "real service"])


@for_levels("unsealed", users=["root"])
class WithoutIsolation:
    @needs_test_namespaces
    def test_external_servers_receive_the_traffic(self):
        servers = create_external_servers(self)
        self.run_isolated("python3 send_to_external.py")
        self.assertCountEqual(select.select(servers, [], [], 0)[0], servers)

    def test_the_proxy_variables_name_the_mock(self):
        self.environment["ALL_PROXY"] = "http://127.0.0.1:9"
        self.run_isolated('test "$https_proxy" = "$MOCK"; test -z "$ALL_PROXY"')

    def test_an_invalid_allow_entry_gives_its_cause_and_a_hint(self):
        self.create_file("plain")
        causes = {"localhost": "no port", ":5432": "no host", "[::1]": "no port",
                  "localhost:0": "the port must be a number from 1 to 65535",
                  "localhost:65536": "the port must be a number from 1 to 65535",
                  "localhost:pg": "the port must be a number from 1 to 65535",
                  "./plain": "this is not a socket", "./absent": "No such file or directory"}
        for entry, cause in causes.items():
            with self.subTest(entry=entry):
                lines = self.run_isolated("true", allow=[entry], expected_status=2)
                self.assertIn(f"--allow {entry}: {cause}", lines[0])
                self.assertIn("hint:", lines[1])

    def test_a_url_is_rejected_without_printing_its_password(self):
        lines = self.run_isolated("true", allow=["postgres://me:secret@localhost:5432/db"],
                                  expected_status=2)
        self.assertIn("--allow does not take a URL", lines[0])
        self.assertNotIn("secret", "".join(lines))


if __name__ == "__main__":
    main()
