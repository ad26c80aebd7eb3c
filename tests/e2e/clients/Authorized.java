import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Prints the body at each URL, for which it shows the token in the variable TOKEN. */
public class Authorized {
    public static void main(String[] urls) throws Exception {
        HttpClient client = HttpClient.newHttpClient();
        for (String url : urls) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
        // The client's selector thread would hold up an orderly exit.
        Runtime.getRuntime().halt(0);
    }
}
