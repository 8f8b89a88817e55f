package dev.gatewaylb.ring.internal.http;

import org.springframework.http.HttpHeaders;

/** gRPC fails with the HTTP status 200, and says why in a header of its own. */
public final class GrpcStatus {

    /** By gRPC's code, as google.rpc.Code maps them. */
    private static final int[] HTTP = {
        200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401
    };

    private GrpcStatus() {}

    /** The HTTP status that a response's {@code grpc-status} stands for; its own if it has none. */
    public static int orHttp(int status, HttpHeaders response) {
        String code = response.getFirst("grpc-status");
        return status == 200 && code != null && code.matches("\\d|1[0-6]") ? HTTP[Integer.parseInt(code)] : status;
    }
}
