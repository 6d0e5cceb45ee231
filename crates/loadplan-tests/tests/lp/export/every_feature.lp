Maximize
 obj: + 1.5 x0 + 2 x1 - 1 x2 + 1 x3 + 0 x4
   + 1 x5
Subject To
 r0: + 2 x0 + 2 x1 <= 7
 r1: + 1e-5 x2 - 1e-5 x3 >= -1e-5
 r2: + 1 x5 = 1
 r3: + 0 x0 <= 0
Bounds
 x0 >= 0
 x1 >= -1
 x2 free
 -inf <= x3 <= -2
 1 <= x4 <= 1e16
 0 <= x5 <= 1
General
 x1
 x5
End
