package dev.gatewaylb.backends;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.util.Objects;
import org.apache.catalina.Context;
import org.apache.catalina.Engine;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.security.web.firewall.HttpFirewall;
import org.springframework.security.web.firewall.StrictHttpFirewall;

/** A login page and a cart behind Spring Security, with its defaults against CSRF and session fixation. */
final class SecureShop implements AutoCloseable {

    static final String PASSWORD = "secret";

    @EnableWebSecurity
    static class Security {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(pages -> pages.requestMatchers("/shop/login")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .formLogin(login -> login.loginPage("/shop/login").defaultSuccessUrl("/shop/cart", true))
                    .logout(logout -> logout.logoutUrl("/shop/logout").deleteCookies("JSESSIONID"))
                    // Until it sees a cookie, Tomcat then writes ;jsessionid= into links and redirects.
                    .sessionManagement(sessions -> sessions.enableSessionUrlRewriting(true))
                    .build();
        }

        @Bean
        HttpFirewall firewall() {
            StrictHttpFirewall firewall = new StrictHttpFirewall();
            firewall.setAllowSemicolon(true);
            return firewall;
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name).password("{noop}" + PASSWORD).build();
        }
    }

    private static final class Pages extends HttpServlet {
        private final String name;

        Pages(String name) {
            this.name = name;
        }

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
            HttpSession session = request.getSession();
            int items = Objects.requireNonNullElse((Integer) session.getAttribute("items"), 0);
            if (request.getMethod().equals("POST")) {
                session.setAttribute("items", ++items);
            }
            String token = ((CsrfToken) request.getAttribute("_csrf")).getToken();
            response.setContentType("text/html");
            response.getWriter().write("""
                    <p id="instance">%s</p> <p id="session">%s</p> <p id="user">%s</p> <p id="items">%d</p>
                    <p id="csrf">%s</p> <p id="login">%s</p> <p id="cart">%s</p> <p id="logout">%s</p>
                    """.formatted(
                            name,
                            session.getId(),
                            Objects.requireNonNullElse(request.getRemoteUser(), "nobody"),
                            items,
                            token,
                            response.encodeURL("/shop/login"),
                            response.encodeURL("/shop/cart"),
                            response.encodeURL("/shop/logout")));
        }
    }

    /** Its filter keeps everything in the session, so the Tomcats can share it. */
    private final AnnotationConfigApplicationContext spring = new AnnotationConfigApplicationContext(Security.class);

    Server server(String name) {
        return new Server("/shop/*", new Pages(name), this::secure);
    }

    Server server(String name, String jvmRoute) {
        return new Server("/shop/*", new Pages(name), context -> {
            secure(context);
            ((Engine) context.getParent().getParent()).setJvmRoute(jvmRoute);
        });
    }

    private void secure(Context context) {
        FilterDef filter = new FilterDef();
        filter.setFilterName("security");
        filter.setFilter(spring.getBean("springSecurityFilterChain", Filter.class));
        context.addFilterDef(filter);
        FilterMap everywhere = new FilterMap();
        everywhere.setFilterName("security");
        everywhere.addURLPattern("/*");
        context.addFilterMap(everywhere);
    }

    @Override
    public void close() {
        spring.close();
    }
}
