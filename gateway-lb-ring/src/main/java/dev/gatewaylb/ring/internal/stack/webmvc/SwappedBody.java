package dev.gatewaylb.ring.internal.stack.webmvc;

import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.function.Supplier;
import org.springframework.web.servlet.function.ServerRequest;

/** Gives a request another body. Through a proxy, because {@code ServerRequest} has other methods in each Spring line. */
final class SwappedBody {

    interface Opener {
        ServletInputStream open() throws IOException;
    }

    private SwappedBody() {}

    /** {@code sent} answers for all but the body and the attributes. */
    static ServerRequest in(ServerRequest request, Supplier<ServerRequest> sent, Opener body) {
        HttpServletRequest servlet = new HttpServletRequestWrapper(request.servletRequest()) {
            @Override
            public ServletInputStream getInputStream() throws IOException {
                return body.open();
            }
        };
        return (ServerRequest) Proxy.newProxyInstance(
                ServerRequest.class.getClassLoader(),
                new Class<?>[] {ServerRequest.class},
                (proxy, method, arguments) -> {
                    // A changed request has a copy of the attributes, but filters swap the response's body in the
                    // original's.
                    ServerRequest target = method.getName().startsWith("attribute") ? request : sent.get();
                    try {
                        return method.getName().equals("servletRequest") ? servlet : method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getTargetException();
                    }
                });
    }
}
