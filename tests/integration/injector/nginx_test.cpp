#include <sys/wait.h>

#include <csignal>
#include <format>
#include <random>

#include "base/errors.h"
#include "base/process.h"
#include "tests/integration/injector/injector_fixture.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kNginxConfig = R"(
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_max_body_size 0;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  uwsgi_temp_path temp;
  scgi_temp_path temp;
  sendfile on;
  server {{
    listen 127.0.0.1:{};
    listen 127.0.0.1:{} ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    root files;
    dav_methods PUT;
    create_full_put_path on;
    location /connection {{ return 200 $connection; }}
    location /events {{ proxy_pass {}; proxy_buffering off; }}
  }}
}}
)";

std::string MakeRandomBytes(size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Runs nginx as the upstream. It stores PUT bodies, and has a certificate for `localhost`.
class NginxProxyTest : public testing::Test {
 protected:
  void SetUp() override {
    WriteFile(
        directory.path() / "nginx.conf",
        std::format(kNginxConfig, http_port.number, https_port.number, event_source_port.GetUrl()));
    const std::string script =
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem 2>/dev/null && "
        "PATH=$PATH:/usr/sbin exec nginx -p \"$PWD\" -c nginx.conf -e stderr";
    nginx_pid = SpawnProcess(
        {{"sh", "-c", script}, GetInheritedEnvironment(), directory.path(), STDERR_FILENO});
    InjectorFixture().WaitUntil(
        [&] { return std::filesystem::exists(directory.path() / "nginx.pid"); });
  }

  void TearDown() override {
    kill(nginx_pid, SIGKILL);
    waitpid(nginx_pid, nullptr, 0);
  }

  FixtureOptions MakeTlsOptions(const std::string& host) const {
    FixtureOptions options =
        MakeProxyOptions(std::format("https://{}:{}", host, https_port.number));
    options.proxy->ca_file = directory.path() / "certificate.pem";
    return options;
  }

  TemporaryDirectory directory;
  LoopbackPort http_port{/*listens=*/false};
  LoopbackPort https_port{/*listens=*/false};
  LoopbackPort event_source_port;
  pid_t nginx_pid = 0;
};

/// Uploads and downloads bodies of several sizes. `document_root` is where nginx stores them.
void ExpectBodiesUnchanged(const FixtureOptions& options, const Path& document_root) {
  InjectorFixture fixture("[]", options);
  TestSocket client = fixture.Connect();
  for (const size_t size : {1, 300, 100'000, (4 << 20) + 1}) {
    const std::string body = MakeRandomBytes(size);
    const std::string sized_request = "PUT" + MakePost("/sized", body).substr(4);
    const std::string chunked_request = std::format(
        "PUT /chunked HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n", size,
        body);
    ASSERT_EQ(ParseStatus(client.SendRequest(sized_request)) / 100, 2);
    ASSERT_EQ(ParseStatus(client.SendRequest(chunked_request)) / 100, 2);
    EXPECT_TRUE(ReadFile(document_root / "sized") == body) << size;
    EXPECT_TRUE(GetBody(client.SendRequest(MakeGet("/chunked"))) == body) << size;
  }
}

TEST_F(NginxProxyTest, RelaysBodiesUnchangedOverHttp) {
  ExpectBodiesUnchanged(MakeProxyOptions(http_port.GetUrl()), directory.path() / "files");
}

TEST_F(NginxProxyTest, RelaysBodiesUnchangedOverTls) {
  ExpectBodiesUnchanged(MakeTlsOptions("localhost"), directory.path() / "files");
}

TEST_F(NginxProxyTest, StreamsGigabyteInConstantMemory) {
  constexpr size_t kBlockCount = 4096;
  std::string block = MakeRandomBytes(256 << 10);
  const auto get_numbered_block = [&](size_t number) -> const std::string& {
    return block.replace(0, 8, std::format("{:8}", number));
  };
  InjectorFixture fixture("[]", MakeProxyOptions(http_port.GetUrl()));
  const int64_t baseline_bytes = GetHeapBytes();
  int64_t peak_bytes = baseline_bytes;
  TestSocket client = fixture.Connect();
  client.Send(
      std::format("PUT /large HTTP/1.1\r\nContent-Length: {}\r\n\r\n", kBlockCount * block.size()));
  for (size_t number = 0; number < kBlockCount; ++number) {
    ASSERT_TRUE(client.Send(get_numbered_block(number)));
    peak_bytes = std::max(peak_bytes, GetHeapBytes());
  }
  ASSERT_EQ(ParseStatus(client.ReadMessage()), 201);
  EXPECT_EQ(fixture.WaitForAttempt(1).body_size, 1 << 30);

  client.Send(MakeGet("/large"));
  ASSERT_EQ(GetHeader(client.ReadUntil("\r\n\r\n"), "content-length"), "1073741824");
  for (size_t number = 0; number < kBlockCount; ++number) {
    ASSERT_TRUE(client.ReadBytes(block.size()) == get_numbered_block(number)) << number;
    peak_bytes = std::max(peak_bytes, GetHeapBytes());
  }
  EXPECT_LT(peak_bytes - baseline_bytes, 8 << 20);
}

TEST_F(NginxProxyTest, RelaysEventsWithoutBuffering) {
  InjectorFixture fixture("[]", MakeTlsOptions("localhost"));
  TestSocket client = fixture.Connect();
  client.Send(MakeGet("/events"));
  TestSocket source = fixture.Accept(event_source_port);
  source.ReadMessage();
  source.Send("HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
  for (int number = 0; number < 50; ++number) {
    const std::string event = std::format("data: {}\n\n", number);
    source.Send(event);
    ASSERT_THAT(client.ReadUntil("\n\n"), testing::EndsWith(event));
  }
  source.Close();
  EXPECT_EQ(client.ReadUntil("0\r\n\r\n"), "\r\n0\r\n\r\n");
  EXPECT_EQ(fixture.WaitForAttempt(1).response_class, ResponseClass::kOk);
}

TEST_F(NginxProxyTest, PoolsUpstreamConnectionsAcrossClients) {
  InjectorFixture fixture("[]", MakeTlsOptions("localhost"));
  std::set<std::string> connection_ids;
  for (int client = 0; client < 20; ++client) {
    connection_ids.insert(GetBody(fixture.Connect().SendRequest(MakeGet("/connection"))));
  }
  EXPECT_LT(connection_ids.size(), 10U);
}

TEST_F(NginxProxyTest, VerifiesUpstreamCertificate) {
  FixtureOptions options = MakeTlsOptions("localhost");
  options.proxy->ca_file.clear();
  EXPECT_THAT(InjectorFixture("[]", options).Connect().SendRequest(MakeGet("/")),
              HasSubstr("TLS: self-signed certificate"));
  EXPECT_THAT(
      InjectorFixture("[]", MakeTlsOptions("127.0.0.1")).Connect().SendRequest(MakeGet("/")),
      HasSubstr("TLS: IP address mismatch"));
  options.proxy->ca_file = directory.path() / "nginx.conf";
  EXPECT_THROW(InjectorFixture("[]", options), ConfigError);
}

}  // namespace
}  // namespace retrial::test
