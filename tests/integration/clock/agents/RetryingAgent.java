import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Retries with a 20 s timeout and a 30 s delay. */
public class RetryingAgent {
  public static void main(String[] arguments) throws InterruptedException {
    String url = System.getenv().getOrDefault("URL", System.getenv("RETRIAL_URL") + "/items");
    String body = System.getenv("BODY");
    var request = HttpRequest.newBuilder(URI.create(url))
        .header("Content-Type", "application/json");
    if (body != null) request.POST(HttpRequest.BodyPublishers.ofString(body));
    var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    for (int attempt = 0; attempt < 3; attempt++) {
      if (attempt > 0) Thread.sleep(30_000);
      var response = client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
      try {
        if (response.get(20, TimeUnit.SECONDS).statusCode() == 200) return;
      } catch (ExecutionException | TimeoutException error) {
        System.out.println(error);
        response.cancel(true);
      }
    }
    System.exit(1);
  }
}
