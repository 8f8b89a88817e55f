package dev.gatewaylb.ring.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.springframework.core.io.ClassPathResource;

/** A Lua script that lies beside this class and returns an array. */
final class Script {

    private final String source;
    private final String sha;

    Script(String name) {
        try {
            source = new ClassPathResource(name, Script.class).getContentAsString(UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        sha = Base16.digest(source.getBytes(UTF_8));
    }

    CompletionStage<List<Object>> run(
            RedisScriptingAsyncCommands<String, String> redis, String[] keys, String... args) {
        return redis.<List<Object>>evalsha(sha, ScriptOutputType.MULTI, keys, args)
                .toCompletableFuture()
                .exceptionallyCompose(error -> RedisCalls.cause(error) instanceof RedisNoScriptException
                        ? redis.eval(source, ScriptOutputType.MULTI, keys, args)
                        : CompletableFuture.failedFuture(error));
    }
}
