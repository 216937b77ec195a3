#include "packet.h"

enum { HEAD = 4, CRC = 4, LONGEST_RUN = 254 };

#define INTACT 0x2144df1cu /* the CRC-32 of any message followed by its own CRC-32 */

static uint32_t crc32(const uint8_t *bytes, uint32_t length)
{
    uint32_t crc = 0xffffffffu;
    while (length--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

static void keep(packet_decoder *decoder, uint8_t byte)
{
    if (decoder->filled < HEAD + PACKET_MAX_PAYLOAD + CRC)
        ((uint8_t *)&decoder->packet)[decoder->filled++] = byte;
    else
        decoder->overflowed = true;
}

bool packet_receive(packet_decoder *decoder, uint8_t byte)
{
    if (byte == 0) {
        packet *p = &decoder->packet;
        bool whole = !decoder->overflowed && decoder->run == 0 && decoder->filled >= HEAD + CRC;
        bool intact = whole && crc32((const uint8_t *)p, decoder->filled) == INTACT;
        p->length = intact ? decoder->filled - HEAD - CRC : 0;
        decoder->filled = decoder->run = 0;
        decoder->zero_next = decoder->overflowed = false;
        return intact && p->version == PACKET_VERSION;
    }
    if (decoder->run) {
        keep(decoder, byte);
        decoder->run--;
    } else {
        if (decoder->zero_next)
            keep(decoder, 0);
        decoder->run = (uint8_t)(byte - 1);
        decoder->zero_next = decoder->run < LONGEST_RUN;
    }
    return false;
}

void packet_send(packet *p, void (*write)(uint8_t))
{
    const uint8_t *bytes = (const uint8_t *)p;
    p->version = PACKET_VERSION;
    uint32_t crc = crc32(bytes, HEAD + p->length), end = HEAD + p->length + CRC;
    for (uint32_t i = 0; i < CRC; i++)
        p->payload.bytes[p->length + i] = (uint8_t)(crc >> 8 * i);

    write(0);
    for (uint32_t start = 0, run; start <= end; start += run + (run < LONGEST_RUN)) {
        for (run = 0; start + run < end && run < LONGEST_RUN && bytes[start + run]; run++) {
        }
        write((uint8_t)(run + 1));
        for (uint32_t i = 0; i < run; i++)
            write(bytes[start + i]);
    }
    write(0);
}
