package dev.gatewaylb.backends;

import jakarta.servlet.Servlet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.Tomcat;

/** An embedded Tomcat on loopback, with one servlet. */
final class Server implements Instance, AutoCloseable {

    private final Tomcat tomcat = new Tomcat();

    Server(String mapping, Servlet servlet) {
        this(mapping, servlet, context -> {});
    }

    Server(String mapping, Servlet servlet, Consumer<Context> settings) {
        try {
            tomcat.setBaseDir(Files.createTempDirectory(Path.of("target"), "tomcat")
                    .toAbsolutePath()
                    .toString());
            tomcat.setSilent(true);
            tomcat.setPort(0);
            tomcat.getConnector().setProperty("address", "127.0.0.1");
            Context context = tomcat.addContext("", null);
            ((StandardContext) context).setUnloadDelay(0);
            Tomcat.addServlet(context, "application", servlet).setAsyncSupported(true);
            context.addServletMappingDecoded(mapping, "application");
            settings.accept(context);
            tomcat.start();
        } catch (IOException | LifecycleException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public String address() {
        return "127.0.0.1:" + tomcat.getConnector().getLocalPort();
    }

    @Override
    public String id() {
        return Objects.requireNonNullElse(tomcat.getEngine().getJvmRoute(), address());
    }

    @Override
    public void close() throws LifecycleException {
        tomcat.stop();
        tomcat.destroy();
    }
}
