package dev.gatewaylb.benchmarks;

import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;

/** Runs a report by its name, or else the benchmarks that JMH's own arguments select. */
public final class Benchmarks {

    private Benchmarks() {}

    public static void main(String[] args) throws CommandLineOptionException, RunnerException {
        switch (args.length == 0 ? "" : args[0]) {
            case "Evenness" -> EvennessReport.print();
            case "Memory" -> MemoryReport.print();
            case "NewPins" -> NewPinsReport.print();
            default -> Rounds.run(new CommandLineOptions(args));
        }
    }
}
