/* Print the plant cover of the next masks, on a little-endian host that also runs the daemon.
 *
 *     cc subscriber.c -o subscriber -lzmq && ./subscriber [ENDPOINT [COUNT]]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zmq.h>

struct header {
    char magic[4];
    uint16_t version, header_size, flags, fault;
    uint32_t processing_us;
    uint64_t run_id, frame_id;
    int64_t captured_ns, captured_unix_ns;
    uint32_t width, height;
    uint64_t plant_pixels;
    uint8_t model_hash[8];
};

enum { VALID = 1, REPLAYED = 2, SIMULATED = 4 };

static int report(const uint8_t *message, size_t size) {
    struct header h;
    if (size < sizeof h) return -1;
    memcpy(&h, message, sizeof h);
    size_t stride = ((size_t)h.width + 7) / 8;
    if (memcmp(h.magic, "FSEG", 4) || h.version != 1 || size != h.header_size + stride * h.height)
        return -1;

    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double age_ms = (now.tv_sec * INT64_C(1000000000) + now.tv_nsec - h.captured_ns) / 1e6;
    if (!(h.flags & VALID)) return printf("cannot see: fault %d\n", h.fault);
    if (age_ms > 500) return printf("cannot see: the mask is stale\n");

    const uint8_t *bits = message + h.header_size;
    uint64_t plants = 0;
    for (size_t y = 0; y < h.height; y++)
        for (size_t x = 0; x < h.width; x++)
            plants += bits[y * stride + x / 8] >> (7 - x % 8) & 1;
    return printf("frame %" PRIu64 ": %" PRIu64 " plant pixels, %.1f ms old\n", h.frame_id, plants,
                  age_ms);
}

int main(int argc, char **argv) {
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_SUB);
    int newest_only = 1, timeout_ms = 10000;
    zmq_setsockopt(socket, ZMQ_CONFLATE, &newest_only, sizeof newest_only); /* before connecting */
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &timeout_ms, sizeof timeout_ms);
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "", 0);
    if (zmq_connect(socket, argc > 1 ? argv[1] : "tcp://127.0.0.1:5555"))
        return fprintf(stderr, "cannot subscribe: %s\n", zmq_strerror(zmq_errno())), 1;

    zmq_msg_t message;
    zmq_msg_init(&message);
    for (int left = argc > 2 ? atoi(argv[2]) : 10; left > 0; left--) {
        if (zmq_msg_recv(&message, socket, 0) < 0) return fputs("the daemon is silent\n", stderr), 1;
        if (report(zmq_msg_data(&message), zmq_msg_size(&message)) < 0)
            return fputs("not a fieldseg mask\n", stderr), 1;
    }
    return 0;
}
