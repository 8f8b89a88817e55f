package dev.gatewaylb.ring.internal.store.redis;

import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.core.script.RedisScript;

/** A Lua script that lies beside this class and returns an array. */
record Script(String source, String sha) {

    static Script named(String name) {
        RedisScript<?> script = RedisScript.of(new ClassPathResource(name, Script.class));
        return new Script(script.getScriptAsString(), script.getSha1());
    }

    /** Reads a reply of fields, each followed by its value. */
    static Map<String, String> pairs(List<Object> reply) {
        Map<String, String> fields = new HashMap<>();
        for (int i = 0; i < reply.size(); i += 2) {
            fields.put((String) reply.get(i), (String) reply.get(i + 1));
        }
        return fields;
    }

    CompletionStage<List<Object>> run(
            RedisScriptingAsyncCommands<String, String> redis, String[] keys, Object... args) {
        String[] texts = Stream.of(args).map(String::valueOf).toArray(String[]::new);
        return redis.<List<Object>>evalsha(sha, ScriptOutputType.MULTI, keys, texts)
                .toCompletableFuture()
                .exceptionallyCompose(error -> error instanceof RedisNoScriptException
                        ? redis.eval(source, ScriptOutputType.MULTI, keys, texts)
                        : CompletableFuture.failedFuture(error));
    }
}
