// Makes one request, and then waits for an alarm that the preload library cannot intercept. With
// arguments, it instead executes them as a command with an empty environment.

#include <netinet/in.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>

int main(int argc, char** argv) {
  if (argc > 1) {
    clearenv();
    return execvp(argv[1], argv + 1);
  }
  constexpr std::string_view kRequest = "GET /items HTTP/1.1\r\nHost: mock\r\n\r\n";
  static bool succeeded = false;
  const int port = std::strtol(std::strrchr(getenv("RETRIAL_URL"), ':') + 1, nullptr, 10);
  const sockaddr_in mock = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  const timeval timeout = {.tv_sec = 60};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  std::array<char, 4096> response{};
  succeeded = connect(connection, reinterpret_cast<const sockaddr*>(&mock), sizeof mock) == 0 &&
              write(connection, kRequest.data(), kRequest.size()) > 0 &&
              read(connection, response.data(), response.size() - 1) > 0 &&
              std::string_view(response.data()).starts_with("HTTP/1.1 200");

  signal(SIGALRM, [](int) { _exit(succeeded ? 0 : 1); });
  ualarm(100'000, 0);
  pause();
}
