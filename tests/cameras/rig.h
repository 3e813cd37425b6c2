/* What a test tells a stand-in camera, through the file named by CAMERA_RIG. See rig.py. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEALTHY, UNPLUGGED, SILENT, INCOMPLETE, VANISHED, CANNOT_SEARCH };

struct rig {
    int64_t fault, format, width, height, padding, size, first_number, open_devices;
    uint8_t picture[1 << 16];
};

static volatile struct rig *rig;

__attribute__((constructor)) static void map_rig(void) {
    int file = open(getenv("CAMERA_RIG"), O_RDWR);
    rig = mmap(0, sizeof *rig, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

/* A vanished camera is unplugged too, but waiting for a frame does not say so. */
static int absent(void) { return rig->fault == UNPLUGGED || rig->fault == VANISHED; }
