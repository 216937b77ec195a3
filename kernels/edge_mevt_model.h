/* The layout of a model file. The writer and the kernel both take it from here.
 *
 * Little-endian 32-bit words, with no padding:
 *   header      edge_mevt_header
 *   channels    edge_mevt_channel, field by field: every centre, then every scale, ...
 *   body        by the kind of detector:
 *               - a mixture: rows of one float per component, for the cost c, the n means, then
 *                 the lower triangle of W row by row. A component's density is
 *                 exp(-c - |W (y - mean)|^2).
 *               - EDGE_MEVT_LEARN: nothing, since its Gaussian is in the state
 *               - EDGE_MEVT_PEAKS: edge_mevt_peaks and its arrays
 *   bounds      with EDGE_MEVT_BOUNDS: edge_mevt_bounds by channel, field by field
 *   bank        with EDGE_MEVT_BANK, each field by field: edge_mevt_signal by signal;
 *               edge_mevt_test by signal, for each span in turn; edge_mevt_predictor by channel.
 *               Then a row for each channel of one float per component, which turns W'W (y - mean)
 *               into standard deviations.
 *   context     with EDGE_MEVT_CONTEXT: the mixture of the context channels alone
 *   table       one novelty per knot
 *   front end   with EDGE_MEVT_WAVEFORM: edge_mevt_front_end and its tables
 *   metadata    UTF-8 JSON for the host, up to `size`; the kernel only checksums it
 */
#ifndef EDGE_MEVT_MODEL_H
#define EDGE_MEVT_MODEL_H

#include <stdint.h>

enum edge_mevt_format {
    EDGE_MEVT_MAGIC = 0x5456454d, /* "MEVT" */
    EDGE_MEVT_VERSION = 2,
    EDGE_MEVT_MAX_CHANNELS = 64,
    EDGE_MEVT_MAX_COMPONENTS = 256,
    EDGE_MEVT_MAX_WINDOW = 65535,
    EDGE_MEVT_MIN_KNOTS = 8, /* SIMD loads of the mixture's last row run on into the table */
    EDGE_MEVT_MAX_KNOTS = 32769,
    EDGE_MEVT_MAX_KNOT_BITS = 12,
    EDGE_MEVT_MAX_LEARN = 1000000, /* float32 sums stay accurate this far */
    EDGE_MEVT_MAX_SET = 32767,
    EDGE_MEVT_MAX_TOP = 10,
    EDGE_MEVT_MAX_AXES = 6,
    EDGE_MEVT_MIN_FFT_SIZE = 16,
    EDGE_MEVT_MAX_FFT_SIZE = 65536,
    EDGE_MEVT_FAST_SPAN = 4, /* frames, of the quicker of the bank's two exponential averages */
    EDGE_MEVT_MIN_STUCK_LIMIT = 120, /* frames: a shorter absence or standstill is never a fault, */
    EDGE_MEVT_STUCK_FACTOR = 5       /* nor is one within this many times the longest normal one */
};

/* A kernel built without a feature refuses a model that needs it. */
enum edge_mevt_feature {
    EDGE_MEVT_MARKERS = 1,
    EDGE_MEVT_HOLD = 2,
    EDGE_MEVT_BOUNDS = 4, /* with baselines and the user's limits */
    EDGE_MEVT_RANK = 8,
    EDGE_MEVT_LATCH = 16,
    EDGE_MEVT_LEARN = 32, /* one Gaussian, learnt on the device */
    EDGE_MEVT_PEAKS = 64, /* the peak detector */
    EDGE_MEVT_BANK = 128,    /* of tests; needs BOUNDS and a mixture */
    EDGE_MEVT_CONTEXT = 256, /* needs BANK */
    EDGE_MEVT_WAVEFORM = 512, /* the channels are features of raw samples */
    EDGE_MEVT_ALL_FEATURES = 1023
};

/* Firmware may read a field by its position, so new ones go last. */
typedef struct {
    uint32_t magic;
    uint32_t checksum; /* zlib's CRC-32 of every later byte, up to `size` */
    uint32_t version;
    uint32_t size;     /* of the whole file, in bytes */
    int32_t features;
    int32_t channels;
    int32_t components;
    int32_t window;
    int32_t rank;
    int32_t learn;     /* frames, or sets of a peak detector, after which learning stops */
    float alarm_level; /* window scores at which an alarm rises, and below which it clears */
    float clear_level;
    int32_t knots;
    int32_t knot_bits; /* each octave of 1 + (score - origin) * scale has 2^knot_bits knots */
    float table_origin;
    float table_scale;
    float gumbel_location; /* past the last knot, novelty = (score - location) / scale */
    float gumbel_scale;
    uint32_t identity; /* seals what is learnt; the same with or without metadata */
    int32_t context;   /* channels with that role, */
    float unfamiliar_level; /* and the score of their own mixture that no log passed */
    uint32_t revision;
    uint32_t names;    /* CRC-32 of the channels' names, or a waveform's axes and rate, in order */
    uint32_t name_set; /* and sorted */
} edge_mevt_header;

typedef struct {
    float centre; /* y = (reading - centre) * scale */
    float scale;
    float marker;          /* a reading that means "missing"; NaN for none */
    uint32_t hold;         /* frames for which the last reading stands in for a missing one */
    uint32_t absent_limit; /* dead when absent for more frames than this ... */
    uint32_t stuck_limit;  /* ... or once it has repeated this often; all ones for never */
} edge_mevt_channel;

enum edge_mevt_role {
    EDGE_MEVT_ROLE_CONTEXT = 1,   /* judges the others; outside low..high it is unfamiliar */
    EDGE_MEVT_ROLE_TOTALISER = 2, /* low and high apply to its increments */
    EDGE_MEVT_ROLE_LIMITED = 4    /* it has the user's limits */
};

/* All in the units of y. */
typedef struct {
    int32_t role;
    float limit_low; /* past the user's limits, a frame scores at least the alarm level */
    float limit_high;
    float low; /* after `dwell` frames outside low..high, at least gain * distance^2, */
    float high;
    float gain;
    float ceiling; /* up to this */
    int32_t dwell;
    float follow; /* if above 0, y - b is scored, and the baseline b moves to keep b + follow y, */
    float keep;
    float slew;   /* by at most this, */
    float leap;   /* unless y is this far from it, which counts as outside the bounds */
} edge_mevt_bounds;

/* The bank's signals are each channel's level, then each one's residual given the others, then
 * each one's step, and last the root of the mixture's score. With EDGE_MEVT_WAVEFORM there are no
 * steps and no predictors. */
typedef struct {
    float slow_rate; /* one over the slower average's span */
    float start;    /* of both averages */
    float clip_low; /* of what enters them */
    float clip_high;
    float tether_low; /* the slow average passes these only as far as the fast one does */
    float tether_high;
} edge_mevt_signal;

/* The evidence of a value outside low..high is (its distance * that side's gain)^2. */
typedef struct {
    float low;
    float high;
    float low_gain;
    float high_gain;
} edge_mevt_test;

/* A step is |x - (lag_1 x[t - 1] + lag_2 x[t - 2] + intercept)|. x is the level or, with a
 * context, the residual. */
typedef struct {
    float lag_1;
    float lag_2;
    float intercept;
} edge_mevt_predictor;

enum edge_mevt_side { EDGE_MEVT_MAXIMA = 1, EDGE_MEVT_MINIMA = 2 };

/* A track is one side of one channel: all the maxima, then all the minima, which are negated.
 * After this record come `components` floats, the centroids of a standard normal's equal
 * slices; an edge_mevt_posterior; each track's mean; each track's b; and each track's gain,
 * which multiplies its standardised peak. */
typedef struct {
    int32_t set_size;
    int32_t top;     /* values of each set that teach */
    int32_t sides;
    int32_t warm_up; /* sets to learn before the first verdict */
    float location;  /* of the Gumbel law, for a standard normal */
    float scale;
    float caution;   /* peaks are divided by 1 + caution / sets */
} edge_mevt_peaks;

/* What all tracks share of their normal-gamma posteriors. */
typedef struct {
    int32_t sets;
    float beta;
    float a;
} edge_mevt_posterior;

/* The channels are each axis's features in turn. After this record come:
 *   a gain for each band, which multiplies its power under the window 1 - cos
 *   a floor for each channel, from the noise of the samples' rounding: its power in each band, and
 *     then its variance, its largest square and its kurtosis
 *   cos(2 pi j / size), for j from 0 to size / 4
 *   the twiddle factors of the nodes 0 to size / 8 - 1, as real and imaginary parts
 *   a byte for each of the nodes 0 to size / 2 - 1, which is its band
 * fourier.py explains the nodes. Node 0 stands for the Nyquist frequency. */
typedef struct {
    float sample_rate;
    int32_t axes;
    int32_t size; /* of the FFT */
    int32_t bands;
    int32_t features; /* of an axis: its bands, and then perhaps RMS, crest factor and kurtosis */
} edge_mevt_front_end;

#endif
