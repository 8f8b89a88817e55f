package dev.gatewaylb.ring.internal.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gatewaylb.testing.Client;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;

/** Calls the endpoint at a path such as {@code /actuator/ring}. */
record Operator(Client client, String base) {

    static final String JSON = "application/json";
    static final String SECRET = "c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LTAxMjM=";

    private static final ObjectMapper MAPPER = new ObjectMapper();

    Operator(Client client) {
        this(client, "/actuator/ring");
    }

    HttpResponse<String> get(String path, String... headers) {
        return client.get(base + path, headers);
    }

    HttpResponse<String> post(String path, String type, String body) {
        return client.send(client.request(base + path, "Content-Type", type).POST(BodyPublishers.ofString(body)));
    }

    JsonNode read(String path, String... headers) {
        return ok(get(path, headers));
    }

    JsonNode explain(String route, String key) {
        return read("/routes/" + route + "?key=" + encode(key));
    }

    JsonNode instance(String service, String instance) {
        return read("/services/" + service + "?instance=" + encode(instance));
    }

    HttpResponse<String> tryDrain(String service, String instance, boolean drain) {
        String body =
                MAPPER.valueToTree(Map.of("instance", instance, "drain", drain)).toString();
        return post("/services/" + service, JSON, body);
    }

    JsonNode drain(String service, String instance, boolean drain) {
        return ok(tryDrain(service, instance, drain));
    }

    JsonNode drainWithin(String service, String instance, String deadline) {
        Map<String, Object> body = Map.of("instance", instance, "drain", true, "deadline", deadline);
        return ok(post("/services/" + service, JSON, MAPPER.valueToTree(body).toString()));
    }

    HttpResponse<String> delete(String path, String... headers) {
        return client.send(client.request(base + path, headers).DELETE());
    }

    static JsonNode ok(HttpResponse<String> response) {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return json(response);
    }

    static JsonNode json(HttpResponse<String> response) {
        try {
            return MAPPER.readTree(response.body());
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<JsonNode> items(JsonNode array) {
        return StreamSupport.stream(array.spliterator(), false).toList();
    }

    static List<String> texts(JsonNode array) {
        return items(array).stream().map(JsonNode::asText).toList();
    }

    /** One instance's entry in a state or a preview. */
    static JsonNode row(JsonNode answer, String instance) {
        return items(answer.get("instances")).stream()
                .filter(row -> row.get("instance").asText().equals(instance))
                .findFirst()
                .orElseThrow();
    }

    static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8);
    }
}
