// A test on bare HTTP, with nothing but the JDK: STUNTBOX_SERVER=http://127.0.0.1:7878 java BookingTest.java
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.regex.Pattern;

public class BookingTest {
    static final String SANDBOXES = System.getenv("STUNTBOX_SERVER") + "/v1/sandboxes";
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public static void main(String[] args) throws Exception {
        assertField("verdict", "pass", outcomeOfAnAgentWithKey("\"trip-1\""));
        assertField("cause", "duplicate", outcomeOfAnAgentWithKey("null"));
        System.out.println("A careful agent books once, and a careless one is caught booking twice.");
    }

    static String outcomeOfAnAgentWithKey(String key) throws Exception {
        String sandbox = post(SANDBOXES, """
            {"faults": [{"tool": "book_flight", "kind": "timeout", "when": "after"}]}""").body();

        // The agent knows only the sandbox's URL.
        String book = field("url", sandbox) + "/tools/book_flight";
        String trip = """
            {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera", "idempotency_key": %s}"""
            .formatted(key);
        if (post(book, trip).statusCode() >= 500) post(book, trip);

        return post(SANDBOXES + "/" + field("id", sandbox) + "/outcome", """
            {"expect": [{"created": "bookings", "where": {"passenger_name": "A. Rivera"}}]}""").body();
    }

    static HttpResponse<String> post(String url, String json) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url)).POST(HttpRequest.BodyPublishers.ofString(json)).build();
        return HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    }

    /** The first text field of that name. The JDK has no JSON parser; use your own. */
    static String field(String name, String json) {
        var found = Pattern.compile("\"" + name + "\":\"([^\"]*)\"").matcher(json);
        if (!found.find()) throw new AssertionError("no " + name + " in " + json);
        return found.group(1);
    }

    static void assertField(String name, String wanted, String outcome) {
        if (!field(name, outcome).equals(wanted)) throw new AssertionError(name + " is not " + wanted + ": " + outcome);
    }
}
