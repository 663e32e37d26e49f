"""Find the claims in a trace: the places where it puts a value forward as its result. Start reading at `timeline`.

A *stated* claim says so, as in "the answer is 18". A *derived* claim only arrives at the value, as in "9 * 2 = 18".
Traces are full of such results, so derived claims are looked for only with hindsight: of the final and the gold answer.

Traces are UTF-8 bytes, and a *place* is the index of a byte. A claim's place is the end of its sentence.
"""
