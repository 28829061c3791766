# Row kernels for unpacking, blending and packing. ORC compiles them for the CPU at run time.
# An array of wide elements must be aligned to them.

.init pixel_compile

.function pixel_split
.dest 1 even uint8_t
.dest 1 odd uint8_t
.source 2 pairs uint8_t
splitwb odd, even, pairs

.function pixel_merge
.dest 2 pairs uint8_t
.source 1 even uint8_t
.source 1 odd uint8_t
mergebw pairs, even, odd

# The top 8 bits of 16-bit samples.
.function pixel_narrow
.dest 1 top uint8_t
.source 2 wide uint8_t
.param 2 low_bits
.temp 2 t
shruw t, wide, low_bits
convsuswb top, t

# Gives 16-bit samples new top 8 bits, and keeps the rest.
.function pixel_patch_wide
.dest 2 patched uint8_t
.source 2 wide uint8_t
.source 1 top uint8_t
.param 2 low_bits
.temp 2 old
.temp 2 change
shruw old, wide, low_bits
minsw old, old, 255
convubw change, top
subw change, change, old
shlw change, change, low_bits
addw patched, wide, change

# Of pixels of four bytes, whose colours start after `skip` bits and have green in the middle: the
# luma, and the first and third colours.
.function pixel_split_rgb
.dest 1 luma uint8_t
.dest 1 first uint8_t
.dest 1 third uint8_t
.source 4 pixels uint8_t
.param 4 skip
.param 2 first_weight
.param 2 third_weight
.temp 4 colours
.temp 2 low
.temp 2 high
.temp 2 sum
.temp 2 t
shrul colours, pixels, skip
splitlw high, low, colours
shruw sum, low, 8
mullw sum, sum, 150
andw low, low, 255
convwb first, low
mullw t, low, first_weight
addw sum, sum, t
andw high, high, 255
convwb third, high
mullw t, high, third_weight
addw sum, sum, t
addw sum, sum, 128
convhwb luma, sum

# Copies each byte to the bytes of a word that `mask` has.
.function pixel_spread
.dest 4 words uint32_t
.source 1 bytes uint8_t
.param 4 mask
.temp 4 t
splatbl t, bytes
andl words, t, mask

# 128 + (colour - luma) / 2, over 2x2 pixels.
.function pixel_colour_difference
.dest 1 chroma uint8_t
.source 2 colour_above uint8_t
.source 2 colour_below uint8_t
.source 2 luma_above uint8_t
.source 2 luma_below uint8_t
.temp 2 colour
.temp 2 luma
.temp 1 left
.temp 1 right
x2 avgub colour, colour_above, colour_below
x2 avgub luma, luma_above, luma_below
xorw luma, luma, 65535
x2 avgub colour, colour, luma
splitwb right, left, colour
avgub chroma, left, right

# The model format's blend. Weights and residual are stored with 128 added.
.function pixel_blend
.dest 1 clean uint8_t
.source 1 luma uint8_t
.source 1 first uint8_t
.source 1 second uint8_t
.source 1 first_weight uint8_t
.source 1 second_weight uint8_t
.source 1 residual uint8_t
.param 1 black
.temp 1 y
.temp 1 d
.temp 1 w
.temp 2 sum
.temp 2 t
loadb y, luma
subusb d, y, first
subusb w, first_weight, 128
minub w, w, 64
mulubw sum, d, w
subusb d, y, second
subusb w, second_weight, 128
minub w, w, 64
mulubw t, d, w
addw sum, sum, t
addw sum, sum, 32
shruw sum, sum, 6
convubw t, residual
addw sum, sum, t
subw sum, sum, 128
cmpgtsw t, sum, 1
andw sum, sum, t
convsuswb d, sum
subusb w, y, black
minub d, d, w
subb clean, y, d

# Moves `clean` a quarter of the way to `before`, where they differ by under 16.
.function pixel_remember
.dest 1 memory uint8_t
.source 1 clean uint8_t
.source 1 before uint8_t
.temp 1 c
.temp 1 b
.temp 1 up
.temp 1 down
.temp 1 near
loadb c, clean
loadb b, before
subusb up, b, c
subusb down, c, b
subb b, up, down
orb near, up, down
subusb near, near, 15
cmpeqb near, near, 0
andb b, b, near
xorb b, b, 128
avgub b, b, 127
avgub b, b, 128
xorb b, b, 128
addb memory, c, b

# How far `after` is below `before`, on top of `black`.
.function pixel_removed
.dest 1 removed uint8_t
.source 1 before uint8_t
.source 1 after uint8_t
.param 1 black
.temp 1 d
subusb d, before, after
addusb removed, d, black

# The most that any of 2x2 pixels lost.
.function pixel_most_removed
.dest 1 most uint8_t
.source 2 before_above uint8_t
.source 2 after_above uint8_t
.source 2 before_below uint8_t
.source 2 after_below uint8_t
.temp 2 above
.temp 2 below
.temp 1 left
.temp 1 right
x2 subusb above, before_above, after_above
x2 subusb below, before_below, after_below
x2 maxub above, above, below
splitwb right, left, above
maxub most, left, right

# before + (after - before) * strength / 128
.function pixel_mix
.dest 1 mixed uint8_t
.source 1 before uint8_t
.source 1 after uint8_t
.param 2 strength
.temp 2 base
.temp 2 t
convubw base, before
convubw t, after
subw t, t, base
mullw t, t, strength
addw t, t, 64
shrsw t, t, 7
addw t, t, base
convwb mixed, t

# Takes out of `again` what was taken out of `before`, and adds what was added.
.function pixel_repeat_change
.dest 1 clean uint8_t
.source 1 again uint8_t
.source 1 before uint8_t
.source 1 after uint8_t
.temp 1 up
.temp 1 down
subusb up, after, before
subusb down, before, after
addusb up, again, up
subusb clean, up, down

# The sum of the differences beyond `noise`.
.function pixel_sum_changes
.flags 2d
.accumulator 4 sum uint32_t
.source 1 a uint8_t
.source 1 b uint8_t
.param 1 noise
.temp 1 up
.temp 1 down
subusb up, a, b
subusb down, b, a
orb up, up, down
subusb up, up, noise
accsadubl sum, up, 0

# The sum of how far luma outshines both references, beyond `noise`.
.function pixel_sum_excess
.flags 2d
.accumulator 4 sum uint32_t
.source 1 luma uint8_t
.source 1 first uint8_t
.source 1 second uint8_t
.param 1 noise
.temp 1 d
maxub d, first, second
subusb d, luma, d
subusb d, d, noise
accsadubl sum, d, 0

# Counts, in each column, the pixels that are above or below both references by more than the
# references differ, plus `noise`.
.function pixel_count_spikes
.dest 1 bright uint8_t
.dest 1 dark uint8_t
.source 1 luma uint8_t
.source 1 first uint8_t
.source 1 second uint8_t
.param 1 noise
.temp 1 high
.temp 1 low
.temp 1 margin
maxub high, first, second
minub low, first, second
subb margin, high, low
addusb margin, margin, noise
subusb high, luma, high
subusb high, high, margin
minub high, high, 1
addb bright, bright, high
subusb low, low, luma
subusb low, low, margin
minub low, low, 1
addb dark, dark, low
