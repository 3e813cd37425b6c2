/* Stands in for XIMEA's libm3api, under the real Python wrapper. It shows the rig's picture. */
#include <stdio.h>
#include <time.h>
#include "rig.h"

enum { TIMEOUT = 10, INVALID = 11, NOT_READY = 49, NO_DEVICE = 56, UNSUPPORTED = 106 };
enum { FRAME_RATE_LIMIT = 2, FLOAT = 1 };
enum { TRANSIT_US = 30000 };

struct image {
    uint32_t size;
    void *bp;
    uint32_t bp_size, frm, width, height, nframe, seconds, microseconds, gpi, black, padding_x;
    uint32_t unused[36], acq_nframe;
};

static struct parameter { const char *name; double initial, most, value; } parameters[] = {
    {"imgdataformat", 0, 18}, {"exposure", 1000, 1e6}, {"gain", 0, 24}, {"framerate", 100, 165},
    {"width", 1936, 1936}, {"height", 1216, 1216}, {"offsetX", 0, 1936}, {"offsetY", 0, 1216},
    {"sensor_bit_depth", 8, 12}, {"output_bit_depth", 8, 12}, {"image_data_bit_depth", 8, 16},
    {"trigger_source", 0, 5}, {"gpi_selector", 1, 2}, {"gpi_mode", 0, 2}, {"aeag", 0, 1},
    {"auto_wb", 0, 1}, {"wb_kr", 1, 8}, {"wb_kg", 1, 8}, {"wb_kb", 1, 8}, {"recent_frame", 0, 1},
    {"acq_timing_mode", 0, FRAME_RATE_LIMIT - 1}, {"buffer_policy", 0, 1}, {"debug_level", 2, 100},
    {"limit_bandwidth", 3200, 3200}, {0},
};

static const char *serials[] = {"MONO1", "RGB2"}, *models[] = {"MC023MG-SY", "MC023CG-SY"};
static int in_colour;
static uint32_t frames;
static uint8_t ring[sizeof rig->picture];

static struct parameter *find(const char *name) {
    for (struct parameter *p = parameters; p->name; p++)
        if (!strcmp(p->name, name)) return p;
    return 0;
}

/* The camera's clock has an origin of its own. */
static uint64_t clock_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec + 12345) * 1000000ull + now.tv_nsec / 1000;
}

int xiGetNumberDevices(uint32_t *count) { return *count = absent() ? 0 : 2, 0; }

int xiGetDeviceInfoString(uint32_t device, char *name, char *value, uint32_t size) {
    snprintf(value, size, "%s", (strcmp(name, "device_sn") ? models : serials)[device]);
    return 0;
}

int xiOpenDeviceBy(int by, char *serial, void **handle) {
    if (absent()) return NO_DEVICE;
    for (struct parameter *p = parameters; p->name; p++) p->value = p->initial;
    in_colour = !strcmp(serial, serials[1]);
    rig->open_devices++;
    *handle = parameters;
    return 0;
}

int xiCloseDevice(void *handle) { return rig->open_devices--, 0; }
int xiStartAcquisition(void *handle) { return frames = rig->first_number, 0; }
int xiStopAcquisition(void *handle) { return absent() ? NOT_READY : 0; }

int xiSetParam(void *handle, char *name, void *value, uint32_t size, int type) {
    struct parameter *p = find(name);
    if (handle && absent()) return NOT_READY;
    if (!p) return UNSUPPORTED;
    double wanted = type == FLOAT ? *(float *)value : *(int *)value;
    if (wanted > p->most && !strcmp(name, "framerate")) wanted = p->most;
    if (wanted > p->most) return INVALID;
    p->value = wanted;
    return 0;
}

int xiGetParam(void *handle, char *name, void *value, uint32_t *size, int *type) {
    struct parameter *p = find(name);
    if (!strcmp(name, "isexist")) *(int *)value = !absent();
    else if (absent()) return NOT_READY;
    else if (!strcmp(name, "cfa")) *(int *)value = in_colour ? rig->format : 0;
    else if (!strcmp(name, "timestamp")) *(uint64_t *)value = clock_us() * 1000;
    else if (!p) return UNSUPPORTED;
    else if (*type == FLOAT) *(float *)value = p->value;
    else *(int *)value = p->value;
    return 0;
}

int xiGetImage(void *handle, uint32_t timeout_ms, struct image *image) {
    if (rig->fault == UNPLUGGED) return NOT_READY;
    if (rig->fault || find("trigger_source")->value) return usleep(timeout_ms * 1000), TIMEOUT;
    usleep(1e6 / find("framerate")->value);
    uint64_t exposed = clock_us() - TRANSIT_US;
    memcpy(ring, (void *)rig->picture, rig->size);
    *image = (struct image){
        image->size, ring, rig->size, find("imgdataformat")->value, rig->width, rig->height,
        .seconds = exposed / 1000000, .microseconds = exposed % 1000000,
        .padding_x = rig->padding, .acq_nframe = frames++,
    };
    return 0;
}
