" Mix strict data. Of two rules that match at one place, the later wins.
if exists('b:current_syntax') | finish | endif

syntax match mixdataWord /\<\h\w*\>/
syntax match mixdataConstant /\<\%(true\|false\|nil\)\>/
syntax match mixdataNumber /-\=\%(\<0[xXoObB][0-9a-fA-F_]\+\|\%(\<\d[0-9_]*\%(\.[0-9_]*\)\=\|\.\d[0-9_]*\)\%([eE][+-]\=\d\+\)\=\)/
syntax region mixdataString start=/"/ skip=/\\./ end=/"/ contains=mixdataEscape,mixdataCode
syntax region mixdataString start=/'/ skip=/\\./ end=/'/
syntax region mixdataString matchgroup=Delimiter start=/<<\z(\w\+\)/ end=/^\s*\z1\s*$/ contains=mixdataEscape,mixdataCode
syntax match mixdataEscape /\\\%(u{\x\+}\|u\x\{4}\|x\x\x\|[ntre0abfv"\\$~]\)/ contained
syntax match mixdataCode /\${/ contained
syntax match mixdataKey /\%(\<\h\w*\|"\%([^"\\]\|\\.\)*"\|'\%([^'\\]\|\\.\)*'\)\ze\s*:/
syntax match mixdataComment /\%(#\|--\).*/ contains=@Spell
syntax sync minlines=200

highlight default link mixdataWord String
highlight default link mixdataConstant Boolean
highlight default link mixdataNumber Number
highlight default link mixdataString String
highlight default link mixdataEscape SpecialChar
highlight default link mixdataCode Error
highlight default link mixdataKey Identifier
highlight default link mixdataComment Comment

let b:current_syntax = 'mixdata'
