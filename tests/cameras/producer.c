/* A GenTL producer that is a real one, linked in, but for the faults and pictures of the rig. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include "rig.h"

enum { IO_ERROR = -1010, TIMEOUT = -1011, NEW_BUFFER_EVENT = 1 };
enum { BASE = 0, IS_INCOMPLETE = 7, FILLED = 9, WIDTH = 10, HEIGHT = 11, PADDING = 14, FORMAT = 20 };

#define REAL(name) ((int32_t (*)())dlsym(RTLD_NEXT, #name))

static void *camera_port, *stream, *frame_event;

int32_t IFGetNumDevices(void *interface, uint32_t *count) {
    int32_t status = REAL(IFGetNumDevices)(interface, count);
    if (absent()) *count = 0;
    return rig->fault == CANNOT_SEARCH ? IO_ERROR : status;
}

int32_t IFOpenDevice(void *interface, char *id, int32_t flags, void **device) {
    int32_t status = absent() ? IO_ERROR : REAL(IFOpenDevice)(interface, id, flags, device);
    rig->open_devices += !status;
    return status;
}

int32_t DevClose(void *device) {
    int32_t status = REAL(DevClose)(device);
    rig->open_devices -= !status;
    camera_port = 0;
    return status;
}

int32_t DevGetPort(void *device, void **port) {
    int32_t status = REAL(DevGetPort)(device, port);
    camera_port = *port;
    return status;
}

int32_t GCReadPort(void *port, uint64_t address, void *data, size_t *size) {
    return absent() && port == camera_port ? IO_ERROR : REAL(GCReadPort)(port, address, data, size);
}

int32_t GCWritePort(void *port, uint64_t address, void *data, size_t *size) {
    return absent() && port == camera_port ? IO_ERROR : REAL(GCWritePort)(port, address, data, size);
}

int32_t GCRegisterEvent(void *source, int32_t type, void **event) {
    int32_t status = REAL(GCRegisterEvent)(source, type, event);
    if (!status && type == NEW_BUFFER_EVENT) stream = source, frame_event = *event;
    return status;
}

int32_t EventGetData(void *event, void **buffer, size_t *size, uint64_t timeout) {
    if (rig->fault == UNPLUGGED) return IO_ERROR;
    int32_t status = REAL(EventGetData)(event, buffer, size, timeout);
    if (status || event != frame_event) return status;
    if (rig->fault == SILENT || rig->fault == VANISHED) {
        REAL(DSQueueBuffer)(stream, *buffer);
        return TIMEOUT;
    }
    void *base;
    int32_t type;
    size_t length = sizeof base;
    REAL(DSGetBufferInfo)(stream, *buffer, BASE, &type, &base, &length);
    memcpy(base, (void *)rig->picture, rig->size);
    return 0;
}

int32_t DSGetBufferInfo(void *from, void *buffer, int32_t what, int32_t *type, void *value,
                        size_t *size) {
    int32_t status = REAL(DSGetBufferInfo)(from, buffer, what, type, value, size);
    if (status || !value) return status;
    if (what == IS_INCOMPLETE && rig->fault == INCOMPLETE) *(uint8_t *)value = 1;
    if (rig->size) switch (what) {
        case FILLED: *(size_t *)value = rig->size; break;
        case WIDTH: *(size_t *)value = rig->width; break;
        case HEIGHT: *(size_t *)value = rig->height; break;
        case PADDING: *(size_t *)value = rig->padding; break;
        case FORMAT: *(uint64_t *)value = rig->format; break;
    }
    return 0;
}
