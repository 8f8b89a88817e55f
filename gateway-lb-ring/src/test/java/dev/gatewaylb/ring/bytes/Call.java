package dev.gatewaylb.ring.bytes;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.SplittableRandom;

/** One request and its answer. Client and backend both make it from its id, so each knows every byte that is due. */
record Call(long id, Kind kind, int pieces, int pieceSize, int pauseMillis, Fate client, Fate backend, int cutAt) {
    static final String HEADER = "X-Call";

    enum Kind {
        TEXT,
        EVENTS,
        UPLOAD,
        SOCKET
    }

    /** What one side does once it has passed {@code cutAt} pieces. */
    enum Fate {
        GOES_ON,
        DAWDLES,
        HANGS_UP,
        RESETS;

        boolean cuts() {
            return this == HANGS_UP || this == RESETS;
        }
    }

    static Call of(long id) {
        SplittableRandom random = new SplittableRandom(id);
        Kind kind = Kind.values()[random.nextInt(Kind.values().length)];
        int pieces = random.nextInt(1, 7);
        int size = random.nextInt(8) == 0 ? random.nextInt(20_000, 100_000) : random.nextInt(30, 900);
        Fate client = Fate.values()[random.nextInt(Fate.values().length)];
        Fate backend = random.nextInt(8) == 0 ? Fate.values()[random.nextInt(Fate.values().length)] : Fate.GOES_ON;
        return new Call(id, kind, pieces, size, random.nextInt(6), client, backend, random.nextInt(pieces + 1));
    }

    boolean leavesBeforeTheAnswer() {
        return client.cuts() && cutAt == pieces;
    }

    /** Every word of it names the call and the place, so bytes of another call or from elsewhere in this one show. */
    byte[] piece(int number) {
        StringBuilder text = new StringBuilder();
        while (text.length() < pieceSize) {
            text.append(id)
                    .append(':')
                    .append(number)
                    .append(':')
                    .append(text.length())
                    .append(' ');
        }
        return text.substring(0, pieceSize).getBytes(US_ASCII);
    }

    /** The same piece as a part of a JSON document, which has its key in one of them or in none. */
    byte[] upload(int number) {
        String name = number == id / 100 % (pieces + 1) ? "\"key\":" + id % 200 + ",\"text\"" : "\"text\"";
        return ((number == 0 ? "{" : ",") + name + ":\"" + new String(piece(number), US_ASCII)
                        + (number == pieces - 1 ? "\"}" : "\""))
                .getBytes(US_ASCII);
    }

    /** Those of the backend outlast the second after which a drain's deadline closes a stream. */
    int dawdleMillis() {
        return backend == Fate.DAWDLES && id % 4 == 0 ? 1300 : 30;
    }
}
