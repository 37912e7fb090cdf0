CFLAGS = -O2 -g -MD -Wall -Werror

answer: answer.o

-include answer.d
