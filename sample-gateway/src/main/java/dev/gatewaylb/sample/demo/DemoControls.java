package dev.gatewaylb.sample.demo;

import dev.gatewaylb.sample.demo.DemoFleet.Status;
import java.util.List;
import org.springframework.context.annotation.Profile;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Lets a visitor change the fleet. Every call answers with the backends as they then are. */
@RestController
@RequestMapping("/demo")
@Profile("demo")
final class DemoControls {

    private final DemoFleet fleet;
    private final DemoCanary canary;
    private final DemoGateways gateways;

    DemoControls(DemoFleet fleet, DemoCanary canary, DemoGateways gateways) {
        this.gateways = gateways;
        this.fleet = fleet;
        this.canary = canary;
    }

    @GetMapping("/backends")
    List<Status> list() {
        return fleet.list();
    }

    @PostMapping("/backends")
    Mono<List<Status>> add() {
        return change(() -> fleet.add(DemoFleet.STABLE));
    }

    @PostMapping("/backends/{name}/drain")
    Mono<List<Status>> drain(@PathVariable String name) {
        return change(() -> fleet.drain(name));
    }

    @PostMapping("/backends/{name}/kill")
    Mono<List<Status>> kill(@PathVariable String name) {
        return change(() -> fleet.kill(name));
    }

    @DeleteMapping("/backends/{name}")
    Mono<List<Status>> remove(@PathVariable String name) {
        return change(() -> fleet.remove(name));
    }

    @PostMapping("/canary/test")
    Mono<List<Status>> testCanary() {
        return change(canary::test);
    }

    @PostMapping("/canary")
    Mono<List<Status>> runCanary() {
        return change(canary::run);
    }

    @PostMapping("/canary/recall")
    Mono<List<Status>> recallCanary() {
        return change(canary::recall);
    }

    @PostMapping("/gateways/restart")
    Mono<List<Status>> restartGateway() {
        return change(gateways::restartSecond);
    }

    private Mono<List<Status>> change(Runnable change) {
        return Mono.fromRunnable(change)
                .subscribeOn(Schedulers.boundedElastic())
                .then(Mono.fromSupplier(fleet::list));
    }
}
