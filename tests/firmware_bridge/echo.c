/* Decodes standard input, and encodes each intact packet again on standard output. */
#include <stdio.h>

#include "packet.h"

static void put(uint8_t byte)
{
    putchar(byte);
}

int main(void)
{
    packet_decoder decoder = {0};
    for (int byte; (byte = getchar()) != EOF;)
        if (packet_receive(&decoder, (uint8_t)byte)) {
            packet copy = decoder.packet;
            packet_send(&copy, put);
        }
    return 0;
}
