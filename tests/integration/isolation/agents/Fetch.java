import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Sends a GET to a hard-coded host, and retries a 429 after its Retry-After delay. */
public class Fetch {
  public static void main(String[] args) throws Exception {
    HttpClient client = HttpClient.newHttpClient();
    HttpRequest request = HttpRequest.newBuilder(URI.create("https://api.example.test/items")).build();
    for (int attempt = 0; attempt < 3; attempt++) {
      HttpResponse<Void> response = client.send(request, HttpResponse.BodyHandlers.discarding());
      if (response.statusCode() == 200) return;
      if (response.statusCode() != 429) break;
      Thread.sleep(1000 * response.headers().firstValueAsLong("Retry-After").orElse(1));
    }
    throw new IllegalStateException("request failed");
  }
}
