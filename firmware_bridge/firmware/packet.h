/* The binary protocol's packets. No input can make the decoder write outside its struct. */
#ifndef PACKET_H
#define PACKET_H

#include <stdbool.h>
#include <stdint.h>

#define PACKET_VERSION 1
#define PACKET_MAX_PAYLOAD 260
#define PACKET_REPLY 0x80

enum packet_kind {
    PACKET_READINGS = 1,
    PACKET_HELLO,
    PACKET_UPLOAD,
    PACKET_COMMIT,
    PACKET_SCORE,
    PACKET_RESET,
    PACKET_LEARNT,
    PACKET_SAMPLES
};

/* Up to `length`, this is the packet as it is on the wire, for a little-endian CPU. */
typedef struct {
    uint8_t version, kind;
    uint16_t sequence;
    union {
        uint8_t bytes[PACKET_MAX_PAYLOAD + 4]; /* with room for the CRC */
        uint32_t words[PACKET_MAX_PAYLOAD / 4];
        float floats[PACKET_MAX_PAYLOAD / 4];
    } payload;
    uint32_t length; /* of the payload */
} packet;

/* Start it zeroed. */
typedef struct {
    packet packet;
    uint32_t filled;
    uint8_t run;     /* bytes left before the next COBS code */
    bool zero_next;
    bool overflowed;
} packet_decoder;

/* True when `byte` ends an intact packet, which is in decoder->packet until the next call. */
bool packet_receive(packet_decoder *decoder, uint8_t byte);

/* Adds the version and the CRC, and sends. `length` must not exceed PACKET_MAX_PAYLOAD. */
void packet_send(packet *p, void (*write)(uint8_t));

#endif
