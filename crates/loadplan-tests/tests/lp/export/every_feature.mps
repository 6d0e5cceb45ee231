NAME loadplan
OBJSENSE
 MAX
ROWS
 N obj
 L r0
 G r1
 E r2
 L r3
COLUMNS
 x0 obj 1.5
 x0 r0 2
 begin1 'MARKER' 'INTORG'
 x1 obj 2
 x1 r0 2
 end1 'MARKER' 'INTEND'
 x2 obj -1
 x2 r1 1e-5
 x3 obj 1
 x3 r1 -1e-5
 x4 obj 0
 begin5 'MARKER' 'INTORG'
 x5 obj 1
 x5 r2 1
 end5 'MARKER' 'INTEND'
RHS
 rhs r0 7
 rhs r1 -1e-5
 rhs r2 1
 rhs r3 0
BOUNDS
 LO bound x0 0
 PL bound x0
 LO bound x1 -1
 PL bound x1
 FR bound x2
 MI bound x3
 UP bound x3 -2
 LO bound x4 1
 UP bound x4 1e16
 LO bound x5 0
 UP bound x5 1
ENDATA
