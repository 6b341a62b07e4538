" Vim takes these names for Knuth's MIX assembler, whose programs have an ORIG line.
autocmd BufNewFile,BufRead *.mix,*.mx if match(getline(1, 100), '^\w*\s\+ORIG\s') < 0 | setlocal filetype=mixdata | endif
