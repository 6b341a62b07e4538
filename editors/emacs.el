;;; For init.el, in Emacs 29 or later.  -*- lexical-binding: t -*-
(define-derived-mode mixdata-mode conf-colon-mode "Mix" "Edit Mix strict data.")
(add-to-list 'auto-mode-alist '("\\.mi?x\\'" . mixdata-mode))
(add-hook 'mixdata-mode-hook #'eglot-ensure)
;; In a TOML record file, start it with M-x eglot.
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs
               '((mixdata-mode conf-toml-mode toml-ts-mode) "mixprops" "lsp")))
