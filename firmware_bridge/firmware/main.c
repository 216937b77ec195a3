/* Reference firmware: answers `edge-mevt hil` around a kernel exported with `--name device`. */
#include <string.h>

#include "board.h"
#include "device_detector.h"
#include "packet.h"

#ifndef MODEL_ROOM /* a refitted model's table may be longer */
#define MODEL_ROOM (DEVICE_MODEL_SIZE + 1024)
#endif

enum { NOT_UNDERSTOOD = -100, NO_ROOM = -101 };
enum { CHECKSUM_WORD = 1, CHANNELS_WORD = 5 }; /* of a model's header */

static device_state state;
static const uint32_t *running = device_model;

/* An upload fills the slot that is not running, so nothing is lost if it never ends. */
static uint32_t slots[2][MODEL_ROOM / 4];

static uint32_t *spare_slot(void)
{
    return slots[running == slots[0]];
}

static int32_t upload(uint32_t offset, const uint8_t *bytes, uint32_t length)
{
    if (offset > sizeof slots[0] || length > sizeof slots[0] - offset)
        return NO_ROOM;
    memcpy((uint8_t *)spare_slot() + offset, bytes, length);
    return EDGE_MEVT_OK;
}

static int32_t commit(uint32_t size)
{
    int32_t needed = size <= sizeof slots[0] ? device_state_size(spare_slot(), size) : NO_ROOM;
    if (needed < 0)
        return needed;
    if ((uint32_t)needed > sizeof state)
        return EDGE_MEVT_STATE_TOO_SMALL;
    running = spare_slot();
    return device_init(&state, sizeof state, running, size);
}

static int32_t score(const float *frame, packet *reply)
{
    edge_mevt_verdict verdict;
    uint32_t start = board_ticks();
    int32_t status = device_push(&state, frame, &verdict);
    reply->payload.words[1] = board_ticks() - start;
    memcpy(reply->payload.words + 2, &verdict, sizeof verdict);
    reply->length = 8 + sizeof verdict;
    return status;
}

#ifdef DEVICE_AXES
/* The host sends too few samples for a second verdict. Without a first, its state is 0. */
static int32_t take_samples(const float *samples, uint32_t count, packet *reply)
{
    edge_mevt_verdict verdict = { 0 };
    uint32_t start = board_ticks();
    int32_t made = device_push_samples(&state, samples, count, &verdict, 1);
    reply->payload.words[1] = board_ticks() - start;
    memcpy(reply->payload.words + 2, &verdict, sizeof verdict);
    reply->length = 8 + sizeof verdict;
    return made;
}
#endif

static int32_t read_learnt(uint32_t offset, packet *reply)
{
    static uint32_t learnt[DEVICE_STATE_SIZE / 4];
    int32_t size = device_save_learnt(&state, learnt, sizeof learnt);
    if (size >= 0 && offset < (uint32_t)size) {
        uint32_t left = (uint32_t)size - offset;
        reply->length = left < PACKET_MAX_PAYLOAD - 4 ? 4 + left : PACKET_MAX_PAYLOAD;
        memcpy(reply->payload.bytes + 4, (uint8_t *)learnt + offset, reply->length - 4);
    }
    return size;
}

/* Returns the status, which is the first word of every reply. */
static int32_t serve(const packet *request, packet *reply)
{
    uint32_t length = request->length, first = request->payload.words[0];
    switch (request->kind) {
    case PACKET_HELLO:
        reply->payload.words[1] = sizeof slots[0];
        reply->payload.words[2] = board_ticks_per_second;
        reply->payload.words[3] = running[CHECKSUM_WORD];
        reply->length = 16;
        return EDGE_MEVT_OK;
    case PACKET_UPLOAD:
        return length >= 4 ? upload(first, request->payload.bytes + 4, length - 4) : NOT_UNDERSTOOD;
    case PACKET_COMMIT:
        return length == 4 ? commit(first) : NOT_UNDERSTOOD;
    case PACKET_SCORE:
        return length == 4 * running[CHANNELS_WORD] ? score(request->payload.floats, reply) : NOT_UNDERSTOOD;
#ifdef DEVICE_AXES
    case PACKET_SAMPLES:
        if (length % (4 * DEVICE_AXES))
            return NOT_UNDERSTOOD;
        return take_samples(request->payload.floats, length / (4 * DEVICE_AXES), reply);
#endif
    case PACKET_RESET:
        return device_reset(&state);
    case PACKET_LEARNT:
        return length == 4 ? read_learnt(first, reply) : NOT_UNDERSTOOD;
    default:
        return NOT_UNDERSTOOD;
    }
}

int main(void)
{
    static packet_decoder decoder;
    static packet reply;
    const packet *request = &decoder.packet;

    board_init();
    int32_t health = device_self_test(&state, sizeof state);
    if (health == EDGE_MEVT_OK)
        health = device_init(&state, sizeof state, running, DEVICE_MODEL_SIZE);

    for (;;) {
        if (!packet_receive(&decoder, board_read()) || request->kind & PACKET_REPLY)
            continue;
        /* A request comes again when its reply was lost. Scoring it twice would shift the window. */
        bool again = reply.kind == (request->kind | PACKET_REPLY) && reply.sequence == request->sequence;
        if (!again || request->kind == PACKET_HELLO) {
            reply.kind = request->kind | PACKET_REPLY;
            reply.sequence = request->sequence;
            reply.length = 4;
            reply.payload.words[0] = (uint32_t)(health < 0 ? health : serve(request, &reply));
        }
        packet_send(&reply, board_write);
    }
}
