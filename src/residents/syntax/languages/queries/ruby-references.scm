(identifier) @use @own
(constant) @use
(self) @self
["." "&." "::"] @dot

[(method name: (_) @label) (singleton_method name: (_) @label) (class name: (_) @label) (module name: (_) @label)]

[(method) (singleton_method) (block) (do_block)] @scope
[(method_parameters (identifier) @bound) (block_parameters (identifier) @bound) (optional_parameter name: (_) @bound)
 (keyword_parameter name: (_) @bound) (assignment left: (identifier) @bound)]
