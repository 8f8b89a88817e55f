package dev.gatewaylb.sample.demo;

import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;

/** Prints what to try, once the gateway listens. */
@Component
@Profile("demo")
final class DemoGuide implements ApplicationListener<ApplicationReadyEvent> {

    private static final String GUIDE = """

            The demo is running: two gateways, and three backends that each count a user's visits in memory.
            Open $URL/demo in a browser to change the backends, restart a gateway or run a canary under traffic.

            Or, in another terminal, repeat this. The same backend answers, and the count goes up:

              curl -H 'X-User-Id: alice' $URL/counter

            Try other names, then change the fleet and ask again. A count that restarts at 1 is a lost session.

              curl -X POST $URL/demo/backends                   # add one: nobody moves
              curl -X POST $URL/demo/backends/backend-1/drain   # it keeps its users and gets no new ones
              curl -X POST $URL/demo/backends/backend-2/kill    # a crash: only its users move, with no error
              curl -X DELETE $URL/demo/backends/backend-2       # remove it from the registry
              curl -X POST $URL/demo/canary/test                # start v2 for one tester: only tess reaches it
              curl -X POST $URL/demo/canary                     # run a canary: v2 gets a quarter of the new users
              curl -X POST $URL/demo/canary/recall              # recall it: its users move to v1, and only they
              curl -X POST $URL/demo/gateways/restart           # restart the other gateway: nobody moves
              curl $URL/demo/backends                           # list them

            Ctrl-C stops everything.
            """;

    @Override
    public void onApplicationEvent(ApplicationReadyEvent event) {
        String port = event.getApplicationContext().getEnvironment().getRequiredProperty("local.server.port");
        System.out.println(GUIDE.replace("$URL", "http://" + CounterBackend.HOST + ":" + port));
    }
}
