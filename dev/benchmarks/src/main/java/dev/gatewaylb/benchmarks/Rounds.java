package dev.gatewaylb.benchmarks;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;
import org.openjdk.jmh.util.ListStatistics;

/**
 * Runs one JMH fork of every subject in turn, several times over. JMH alone runs a subject's forks back to back, so a
 * shared machine's slow minute would fall on one subject and spoil the ratios.
 */
final class Rounds {

    private static final int DEFAULT_ROUNDS = 5;

    private Rounds() {}

    /** JMH's {@code -f} sets the number of rounds. */
    static void run(Options given) throws RunnerException {
        int rounds = given.getForkCount().orElse(DEFAULT_ROUNDS);
        if (rounds < 1) {
            throw new IllegalArgumentException("-f, the number of rounds, must be 1 or more, not " + rounds);
        }
        Options oneFork = new OptionsBuilder()
                .parent(given)
                .forks(1)
                .addProfiler(GCProfiler.class)
                .shouldFailOnError(true)
                .verbosity(given.verbosity().orElse(VerboseMode.SILENT))
                .build();
        Map<String, List<IterationResult>> bySubject = new LinkedHashMap<>();
        for (int round = 1; round <= rounds; round++) {
            System.out.println("Round " + round + " of " + rounds);
            for (RunResult run : new Runner(oneFork).run()) {
                bySubject
                        .computeIfAbsent(subject(run.getParams()), subject -> new ArrayList<>())
                        .addAll(run.getAggregatedResult().getIterationResults());
            }
        }
        System.out.printf("%-48s %9s %9s %9s %9s %7s %11s%n", "", "least", "25%", "median", "75%", "", "bytes/op");
        bySubject.forEach(Rounds::print);
    }

    private static String subject(BenchmarkParams params) {
        return params.getBenchmark().replaceAll(".*\\.(\\w+)Benchmark", "$1")
                + params.getParamsKeys().stream()
                        .map(key -> " " + params.getParam(key))
                        .collect(Collectors.joining());
    }

    private static void print(String subject, List<IterationResult> iterations) {
        ListStatistics scores = new ListStatistics();
        ListStatistics bytes = new ListStatistics();
        for (IterationResult iteration : iterations) {
            scores.addValue(iteration.getPrimaryResult().getScore());
            var allocated = iteration.getSecondaryResults().get("gc.alloc.rate.norm");
            bytes.addValue(allocated == null ? Double.NaN : allocated.getScore());
        }
        System.out.printf(
                "%-48s %9.1f %9.1f %9.1f %9.1f %7s %11.1f%n",
                subject,
                scores.getMin(),
                scores.getPercentile(25),
                scores.getPercentile(50),
                scores.getPercentile(75),
                iterations.get(0).getScoreUnit(),
                bytes.getPercentile(50));
    }
}
