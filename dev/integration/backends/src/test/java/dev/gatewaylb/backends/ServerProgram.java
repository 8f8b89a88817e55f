package dev.gatewaylb.backends;

/** A {@link Program} that serves on the port that it prints. */
record ServerProgram(Program program, String address) implements Instance, AutoCloseable {

    ServerProgram(Program program) {
        this(program, "127.0.0.1:" + program.nextLine());
    }

    @Override
    public void close() {
        program.close();
    }
}
